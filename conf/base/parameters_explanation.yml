explanation:
  variants: [image_only, plan_only, concatenated, overlaid, cross_attention, swapped, recent_frames]
  answer_with: null # a trained variant for `drivecap explain` and the app, such as cross_attention; null: the rules
  texts: null # your own actions and justifications, or BDD-X's CSV; null: derived by rules
  horizon_s: 3.0 # of a log's own plan
  stride_s: 1.5 # between the moments to train on
  history_s: 1.5 # how far back recent_frames looks
  speed_chart: true # add a small chart of speed over time to the trajectory image
  blip2: null # a whole BLIP-2 model, in place of the next two
  image_encoder: timm/ViT-B-16-SigLIP
  language_model: google/flan-t5-small
  precision: auto
  epochs: 20
  batch_size: 32
  language_batch_size: 12 # of each batch, the rows that go through the language model
  word_loss_weight: 1.0 # of also predicting, from the queries alone, which words the text holds
  learning_rate: 2.0e-3
  weight_decay: 0.01
  warmup_share: 0.05
  max_gradient_norm: 1.0
  seed: 0
  loader_workers: 0
  save_every_s: 60.0
