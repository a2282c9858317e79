# The highest scores, in hours. Each seed's teacher learns from gold and tagged back-translated pairs.
# The systems start from it, also learn from the teachers' joint translations, and end on the exact softmax.
extends: quick
seeds: [1, 2]
ensemble: [nmt, vmmt_f, vmmt_c]
model:
  dropout: 0.15
training:
  batch_size: 4096
  weight_decay: 0.2
reverse:
  epochs: 14
  lr: 0.01
  validate_every: 7
backtranslate:
  tag: true
teacher:
  epochs: 9
  lr: 0.005
  warmup: 50
  sampled_words: 800
  beam: 3
pretrain:
  epochs: 1.2
  lr: 0.003
finetune:
  epochs: 1
  lr: 0.001
