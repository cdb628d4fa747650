description: Figures 5, 12 and 19. The wave equation with noise on the training targets
cauchy: [0.004, 0.02, 0.05, 0.5]
gaussian: [0.1, 0.5, 2, 8]
few: ${profile.seeds}  # for the losses that no claim is about
others: loss=l1,robust_wbm seed=range(${few})
grids:
  - dataset=wave noise=none,cauchy sigma=${cauchy} loss=mse,wbm
  - dataset=wave noise=gaussian sigma=${gaussian} loss=mse,wbm
  - dataset=wave noise=none,cauchy sigma=${cauchy} ${others}
  - dataset=wave noise=gaussian sigma=${gaussian} ${others}
profiles:
  cpu: {seeds: 8, few: 5}
  smoke: {cauchy: [0.5], gaussian: [0.5]}
