# `wbm harmless` writes this file. For each class, the digests in one list of `versions` give the
# same results, and `neutral` holds the options that it gained, with their defaults.
BarronLoss:
  versions:
  - [5e236631fd38]
CIFAR:
  versions:
  - [eaef069e0ecd, 8792db2016ab, e5892bb60bc4]
CNO:
  neutral: {centred: false, periodic: false}
  versions:
  - [9d6a9806c331, ec1ea62a3516, c78cbd3825ba, 5d70791c3fe7, b13a94da3748, d63a8e792f1d, f388c473d504]
CVaRLoss:
  versions:
  - [a60ba761df73, ba4e9d94452a, 5fe098420f08, 44455105ff8e]
Cauchy:
  versions:
  - [eeadff5ee135, 4703606fdbc5, 64870bed960c]
ChiSquareLoss:
  versions:
  - [1efa0c372c61, ac0945a9ed7a, 6d0ac7938869, 7c03471c6271]
Correlated:
  versions:
  - [b17b48705085, eac6efa0944b, 5f332edc3199]
CrossEntropyLoss:
  versions:
  - [c76b82b17b08, 22a032e476f0, 42586c974b0e]
ETT:
  versions:
  - [bf2425b5caee, 65607a26b363]
FieldFile:
  neutral: {axes: null}
  versions:
  - [1bb1a34dc1da, 7abfcb2ec5a6, 2a3bd5388a8c]
  - [6cbd5d43b6e4, a9b3a54293a4, fb9f289fe47d, ad80af5e29ec, ef09c1da67b8]
  - [bcf40f1b5dd1]
  - [204bca791eb1]
  - [a6ab1337ced8]
FieldNetwork:
  versions:
  - [13fbe77cca16, 00f0917706cb]
  - [07c85b01ea53]
Forecaster:
  versions:
  - [f3528f2828f1, 94f479f2c27b]
  - [4b978887c1b5, aa8781acc4e5, 1e1aec079ed7]
  - [ac1fbd3b4983]
  - [159d4770c779]
  - [9597ccbd266f, 5341fe4268a0]
  - [999c45954c8a]
Friedman:
  versions:
  - [3b229b2e4b3d, 91b3e3fd44a7]
Gaussian:
  versions:
  - [c069b376dde3, 1cacbe24e3f9, c6502fac90cd]
GradientPenalty:
  versions:
  - [b0aeff1ec4cf, 65205701a27d, 5c5c5c0e1cc5]
Hard:
  versions:
  - [cb8b9ac8ce6b]
HuberLoss:
  versions:
  - [a77a6d1883cf, f908d82373e4, 3332e4ff775d]
L1Loss:
  versions:
  - [2eaf56e5e347, 6be3aebed1ee, a0328b20e022]
MLP:
  versions:
  - [4ff6fd7536e4, 2bc8bf1e699e]
MSELoss:
  versions:
  - [6fc96824f912, ddb980af3de2, e295db76336b]
Mispair:
  versions:
  - [726817cf1545, 569d1a5b3dd2, 57d3c0c6153a]
Multiplicative:
  versions:
  - [605466770b76, 54a941f179c4, b0361819aa0f]
NavierStokes:
  versions:
  - [3bfdae4b6a0b, 39dad9e9b0d5, 392301590c90]
Oscillator:
  versions:
  - [f3e21d3ef725]
Quantize:
  versions:
  - [3a1f6a6ace3b, 8cb04c5bf379, a70628537111]
RobustWBMLoss:
  neutral: {discount: true, gain: true, patience: null, reduction: mean}
  versions:
  - [a49a5b779b44, 965dc9738e5b, c55474926750]
  - [7c1b87fb6cac]
  - [9f97de1d112d]
  - [826bd28f8c27]
  - [e6f6333372da]
  - [fdb4f25aebe4]
  - [190fefb128ad, 79dfcf3a421c]
  - [272914fb35b0]
  - [929bce109ade, a5bdd3173302]
  - [c37291b477fa]
SaltPepper:
  versions:
  - [12c9e91d5cd7, 2f3ce5d1a85d, 4bf828792d14]
SeriesFile:
  neutral: {drop: null, input: null, series: null}
  versions:
  - [407815accf5a, 0b51f3d4e381, f7f7a3c63fe0, f2a31d72b3a6]
  - [9a3d68726010]
  - [f973ae1e450e]
  - [3b659427b1b0]
  - [5dd0174ad43d]
  - [584237feba52]
  - [011aeaca77e1]
Shift:
  versions:
  - [1d50eb6569f9]
Slip:
  versions:
  - [80dadbbadc1c]
Stuck:
  versions:
  - [cc3b35d73aaa]
StudentTLoss:
  versions:
  - [0711414ee42f]
TableEnsemble:
  versions:
  - [a91b2954c51f]
  - [33346f961c73, cafdcafc9e56]
  - [7f7a07a0f08a, 6a4541541ddb, 53b81f61cb34]
  - [1332f75ac017]
  - [4e340df7c01b, 7947ef236c9e, 739bb3a6e8c9]
  - [4aa102d3103b]
  - [95c98108489b, ac1eba8fe1ad]
  - [6bcee6f816db]
TableFile:
  neutral: {dates: null, input: null}
  versions:
  - [e7689fe363cf, f2de3d11b89b]
  - [be798f475f8c, ac126a3ab6dd]
  - [7602ad0e1597, 2ffaaca7448f]
  - [52ea490454dd, 73b7a8d5661f, b925cf817f88]
  - [28c227123168]
  - [a2e6bdbbb6c4]
Transport:
  versions:
  - [183164263bd6, 1dcb9f13e5f0, 222ab212c444]
WBMLoss:
  versions:
  - [233da1250fb1, bd2cc1342358, aff7dd154fd6]
WDRL:
  versions:
  - [40d224391557, d641cb2d0adf, 469af978b1cb]
Wave:
  versions:
  - [2857609bbd81, cbfa5600b321, 7cb9c6f42eb6]
WideResNet:
  versions:
  - [67adc428dac0, 8698d885be93]
