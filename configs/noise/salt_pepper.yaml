where: test
fraction: 1.0
kinds:
  salt_pepper:
    _target_: wbm.noise.SaltPepper
    sigma: ${sigma}
    fraction: ${noise.fraction}
    unit: ${noise.unit}
