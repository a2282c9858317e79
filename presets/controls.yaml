# A short recipe for asking whether the image helps. There is no back-translation and no shared
# start, so seeds are independent runs, and the image term is heavy enough to keep z in use.
extends: quick_adam
systems: [nmt, vmmt_c]
seeds: [1, 2, 3]
kl_free_bits: 0
latent:
  image_nats: 0
  image_weight: 0.1
pretrain:
  epochs: 0
finetune:
  epochs: 8
  lr: 0.005
  warmup: 300
  sampled_words: 800
  validate_every: 4
