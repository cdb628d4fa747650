description: Kwon et al. The other training sizes of CIFAR-10
sizes: [2500, 5000, 25000]
methods: loss=cross_entropy,gradient_penalty mixup=false,true
recipe: ""  # what a profile changes in its usual model and training
grids:
  - dataset=cifar10 dataset.train=${sizes} ${methods} ${recipe} noise=none,salt_pepper sigma=0.01
profiles:
  paper: {seeds: 5}
  cpu: {seeds: 5, sizes: [2500], recipe: model.stride=1 epochs=30}
  smoke: {sizes: [16]}
