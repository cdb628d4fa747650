description: Kwon et al. The four methods on CIFAR-100
sizes: [2500, 5000, 25000, 50000]
methods: loss=cross_entropy,gradient_penalty mixup=false,true
recipe: ""  # what a profile changes in its usual model and training
grids:
  - dataset=cifar100 dataset.train=${sizes} ${methods} ${recipe} noise=none,salt_pepper sigma=0.01,0.02,0.04
profiles:
  paper: {seeds: 5}
  cpu: {seeds: 5, sizes: [5000], recipe: model.stride=1 epochs=15}
  smoke: {sizes: [32]}
