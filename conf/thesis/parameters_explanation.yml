# The paper's model and epochs. It gives no learning rate or batch size.
explanation:
  blip2: Salesforce/blip2-opt-2.7b
  speed_chart: false
  epochs: 10
  batch_size: 16
  language_batch_size: 16
  word_loss_weight: 0.0
  learning_rate: 1.0e-4
