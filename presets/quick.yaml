# A small Transformer with back-translation, trained by Muon: minutes for each system on Multi30k.
extends: quick_adam
model:
  dropout: 0.05
latent:
  activation: tanh
training:
  optimizer: muon
  weight_decay: 0.1
reverse:
  epochs: 4
  lr: 0.012
  warmup: 100
  validate_every: 4
pretrain:
  epochs: 0.4
  lr: 0.005
  warmup: 20
finetune:
  epochs: 1
  lr: 0.002
  warmup: 10
