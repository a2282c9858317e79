# Transformer-tiny's published recipe (Wu et al. 2021), from the pairs alone. Our layers are pre-norm.
# On Multi30k, 150 epochs are 7,900 updates.
systems: [nmt]
model:
  backbone: transformer
  width: 128
  encoder_layers: 4
  decoder_layers: 4
  dropout: 0.3
  heads: 4
  feedforward: 256
latent:
  size: 32
  hidden: 64
training:
  batch_size: 8192
  clip: 0
  validation_beam: 5
pretrain:
  epochs: 0
finetune:
  epochs: 150
  lr: 0.005
  warmup: 2000
  schedule: inverse_sqrt
  patience: 20
  average: 10
