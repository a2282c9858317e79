# Calixto et al. (2019) with back-translation.
extends: paper
latent:
  size: 500
reverse:
  epochs: 40
  lr: 0.002
  warmup: 0
  schedule: halving
  validate_every: 1
  patience: 10
backtranslate:
  beam: 5
pretrain:
  epochs: 3
  lr: 0.002
  warmup: 0
  schedule: constant
