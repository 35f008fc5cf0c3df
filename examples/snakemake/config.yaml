# Videos and folders of frames, as `lap4d batch` finds them. Every node must see these paths.
clips: clips
output: results
lap4d: lap4d

# Any flags of `lap4d reconstruct`.
reconstruct_flags: --prompts prompts --depth builtin

# Any flags of `lap4d motion`.
motion_flags: --shaft-diameter 5
# groups: surgeons.csv

# Queries for `lap4d eval grounding`. Without them the scenes are not scored.
# annotations: annotations
# evaluate_flags: --label-size 854x480
