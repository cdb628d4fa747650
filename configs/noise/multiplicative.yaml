kinds:
  multiplicative:
    _target_: wbm.noise.Multiplicative
    sigma: ${sigma}
    fraction: ${noise.fraction}
    unit: ${noise.unit}
