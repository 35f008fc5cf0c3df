# make installs [CLIP=clip.mp4 PROMPTS=clicks.json]: both ways to install, each run on a clip.

.PHONY: installs
installs:
	scripts/system-packages.sh build
	CARGO_TARGET_DIR="$(TARGET)" tests/external/install.sh \
		"$(abspath $(or $(CLIP),../shared/data/clips/video25_00402.mp4))" \
		"$(abspath $(or $(PROMPTS),../shared/data/prompts/video25_00402.json))"
