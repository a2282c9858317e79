# quick's Transformer for tens of thousands of pairs without monolingual text: no back-translation
# and no pre-training, so all its epochs are on the pairs themselves.
extends: quick_adam
bpe:
  merges: 10000
model:
  dropout: 0.15
pretrain:
  epochs: 0
finetune:
  epochs: 15
  lr: 0.005
  warmup: 400
  sampled_words: 800
  validate_every: 3
