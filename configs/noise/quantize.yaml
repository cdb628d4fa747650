kinds:
  quantize:
    _target_: wbm.noise.Quantize
    sigma: ${sigma}
    fraction: ${noise.fraction}
    unit: ${noise.unit}
