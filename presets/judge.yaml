# A small model that translates both ways, for decode.judge: `dvc repro train_reverse` writes it to runs/reverse.
extends: best
systems: [nmt]
seeds: [1]
ensemble: []
model:
  dropout: 0.2
reverse:
  epochs: 50
  lr: 0.006
  sampled_words: 0
  consistency: 1
  validate_every: 10
