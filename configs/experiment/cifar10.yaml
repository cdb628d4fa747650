description: Kwon et al. ERM, WDRO, MIXUP and WDRO+MIX on CIFAR-10, with salt and pepper at test time
methods: loss=cross_entropy,gradient_penalty mixup=false,true
recipe: ""  # what a profile changes in its usual model and training
grids:
  - dataset=cifar10 ${methods} ${recipe} noise=none,salt_pepper sigma=0.01,0.02,0.04
profiles:
  paper: {seeds: 5}
  cpu: {seeds: 5, recipe: model.stride=1 epochs=15}
