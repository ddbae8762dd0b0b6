geolocalization:
  gallery: null # the aerial tiles that the app locates pictures on
  encoder: siglip2 # a name from parameters_models.yml
  timm: # in place of `encoder`: your own checkpoint, such as Sample4Geo's
    weights: null # a .safetensors file
    architecture: convnext_base
    aerial_size_px: [384, 384] # height, width
    ground_size_px: [384, 768]
  vlm: smolvlm2
  questions: null # your own copy of prompts/places.yml
  sentence_encoder: sentence-transformers/all-MiniLM-L6-v2
  candidates: 10
  vigor_area: same # or cross
  university_views: [street, satellite] # of the queries, and of the gallery
  folds: 5 # for pairs without a split
  stability_pictures: 6
  reranker:
    epochs: 30
    batch_size: 32
    learning_rate: 2.0e-3
    margin: 1.0
    weight_decay: 0.01
    warmup_share: 0.05
    max_gradient_norm: 1.0
    seed: 0
    loader_workers: 0
    save_every_s: 60.0
