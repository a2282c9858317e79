# Adapters on t5-base, a download of 0.9 GB. Its scores are not comparable with those from Multi30k alone.
systems: [base, nmt, vmmt_c]
model:
  backbone: pretrained
  base: google-t5/t5-base
  dropout: 0
latent:
  activation: tanh
training:
  batch_size: 16
  batch_unit: sentences
  label_smoothing: 0
pretrain:
  epochs: 0
finetune:
  epochs: 0.5
  lr: 0.001
  warmup: 20
  sampled_words: 4000
decode:
  beam: 4
  batch_size: 64
  precision: auto
