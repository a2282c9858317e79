# The shortest way to 38 BLEU on Multi30k's val: nmt on the pairs alone, trained by Muon.
extends: scratch
systems: [nmt]
model:
  dropout: 0.06
training:
  optimizer: muon
  weight_decay: 0.1
  validation_beam: 5
finetune:
  epochs: 9
  lr: 0.012
  warmup: 100
  validate_every: 9
