//! The geometry operations on the CPU, on wgpu and on CUDA, behind one trait.
