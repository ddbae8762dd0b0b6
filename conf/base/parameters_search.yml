index:
  encoder: siglip2 # a name from parameters_models.yml
  regions: videos # look at parts of frames as well as the whole: for videos, all or none
  cameras: null # all, or a list such as [front, rear]. null: a log's clips.camera, and every stream of a video
  int8: true # on a CPU, embed pictures in 8 bits with OpenVINO
  checkpoint: auto # auto: a fine-tuned model, where it beat the base one. Or a caption variant, or null

search:
  reader: null # a name from parameters_models.yml that has an endpoint; it is sent the queries that the grammar cannot read
  judge: smolvlm2 # the VLM that looks at the best view where a description may or may not fit; or null

ask:
  vlm: smolvlm2 # a name from parameters_models.yml
  frames: null # 6, or 4 for an endpoint
  max_tokens: 160

app:
  max_upload_mb: 2048
  tiles: null # such as https://HOST/{z}/{x}/{y}.png; that server learns which areas you look at
