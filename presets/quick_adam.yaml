# A small Transformer with back-translation, trained by Adam alone: quick's scores in twice its epochs.
# The reverse model learns both directions, so that every system can start from it.
model:
  backbone: transformer
  width: 128
  encoder_layers: 4
  decoder_layers: 2
  dropout: 0.1
  heads: 4
  feedforward: 256
latent:
  size: 32
  hidden: 64
training:
  batch_size: 2048
reverse:
  epochs: 9
  lr: 0.005
  warmup: 400
  schedule: linear
  sampled_words: 800
  validate_every: 3
backtranslate:
  warm_start: true
pretrain:
  epochs: 0.7
  lr: 0.0025
  warmup: 100
  schedule: linear
  sampled_words: 800
finetune:
  epochs: 2
  lr: 0.001
  warmup: 40
  schedule: linear
