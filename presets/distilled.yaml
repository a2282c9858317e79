# Goes on from one of best's models, on the corpus that benchmarks/distil.py makes with a teacher.
# Add corpus.path=FOLDER, corpus.images=PHOTOS and finetune.start=MODEL.
extends: quick
systems: [vmmt_c]
corpus:
  name: folder
  tests: [test_2016_flickr, test_2017_flickr, test_2017_mscoco]
features:
  extractor: timm
  weights: vit_base_patch32_clip_quickgelu_224.openai
model:
  dropout: 0.15
training:
  batch_size: 4096
  weight_decay: 0.2
finetune:
  epochs: 4
  lr: 0.0012
  start_lr: 0.0012
  warmup: 30
  sampled_words: 1500
  average: 3
