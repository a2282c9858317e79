# Adds the five description models to any corpus. Add 'systems=[]' to train nothing else.
describe:
  variants: [mlm, lm_lm, mlm_mlm, lm_mlm, mlm_lm]
