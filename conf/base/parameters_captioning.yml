captioning:
  variants: [rules, vlm_only, default, enriched, checked, concise]
  kinds: null # the kinds of event that captions tell of; null: all
  template: intermediate # minimal, intermediate or complex (in prompts/), or the path of your own file
  max_tokens: 80
  describe_rendered: false # a drawing shows nothing of the real colors or weather
  max_vlm_clips: null # the other clips get a rules caption only
  marked_frames: 3 # pictures around a clip's events, with the actors marked, for `checked`
  appearance_encoder: # reads color and body type from an actor's crop
    model: timm/ViT-B-16-SigLIP
    precision: auto
  vlm:
    model: HuggingFaceTB/SmolVLM2-500M-Video-Instruct
    precision: auto
    int8: true # on a CPU, run SmolVLM's vision tower in OpenVINO in 8 bits
    batch_size: 16
    endpoint:
      url: null # such as http://127.0.0.1:8000/v1; frames are then sent there
      concurrency: 4
      timeout_s: 120.0
      retries: 5
