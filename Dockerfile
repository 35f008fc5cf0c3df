# CPU:   docker build -t lap4d .
# CUDA:  docker build -t lap4d-cuda --target cuda .      (run it with --gpus all)
#
#   docker run --rm -v "$PWD:/data" -v lap4d-cache:/cache lap4d reconstruct clip.mp4 -o scene
#
# Every stage is Ubuntu 24.04, because the binary needs the FFmpeg that it was linked against.

FROM ubuntu:24.04 AS build
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates rustup \
    && rustup default 1.95.0
WORKDIR /source
COPY scripts/system-packages.sh scripts/
RUN scripts/system-packages.sh build
COPY . .
RUN cargo build --release --locked

FROM nvidia/cuda:13.0.1-cudnn-runtime-ubuntu24.04 AS cuda
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libavformat60 libswscale7 python3-pip \
    && rm -rf /var/lib/apt/lists/*
# The image has CUDA and cuDNN. Without this build of ONNX Runtime, lap4d would fetch the CPU's.
RUN pip install --no-cache-dir --no-deps --target /opt/ort onnxruntime-gpu==1.32.0 \
    && ln -s /opt/ort/onnxruntime/capi/libonnxruntime.so.1.32.0 /opt/ort/onnxruntime/capi/libonnxruntime.so
ENV ORT_DYLIB_PATH=/opt/ort/onnxruntime/capi/libonnxruntime.so
COPY --from=build /source/target/release/lap4d /usr/local/bin/
ENV LAP4D_CACHE=/cache/lap4d HF_HOME=/cache/huggingface
WORKDIR /data
ENTRYPOINT ["lap4d"]

FROM ubuntu:24.04 AS cpu
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates libavformat60 libswscale7 python3-pip \
    && rm -rf /var/lib/apt/lists/*
COPY --from=build /source/target/release/lap4d /usr/local/bin/
ENV LAP4D_CACHE=/cache/lap4d HF_HOME=/cache/huggingface
WORKDIR /data
ENTRYPOINT ["lap4d"]
