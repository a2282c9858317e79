# Your own pairs, a few thousand of them, without monolingual text. Add corpus.path=FOLDER and
# corpus.images=FOLDER. With tens of thousands, add scratch, or with monolingual text too, quick.
corpus:
  name: folder
  tests: [test]
bpe:
  merges: 2000
model:
  width: 128
  feedforward: 256
  dropout: 0.2
training:
  batch_size: 1024
pretrain:
  epochs: 0
finetune:
  epochs: 30
  lr: 0.004
  warmup: 100
  validate_every: 5
