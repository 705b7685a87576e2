// The wheels that `consort install-cuda` takes its libraries from. NVIDIA's are of CUDA 13.0, which is what ONNX Runtime
// was built with, and which every driver for CUDA 13 can run.

export interface Wheel {
  readonly file: string
  readonly sha256: string
  readonly sizeBytes: number
  /** The SHA-256 of each library that is taken from the wheel. The main library comes first. */
  readonly libraries: Readonly<Record<string, string>>
}

/** ONNX Runtime looks for a provider beside its core library, and only this build of the core knows the GPU providers. */
export const CORE_LIBRARY = 'libonnxruntime.so.1.31.1'

export const WHEELS: readonly Wheel[] = [
  {
    file: 'onnxruntime_gpu-1.31.1-cp311-cp311-manylinux_2_28_x86_64.whl',
    sha256: 'e26c475fe361b2015f45b4b824bd13f0bb20204e59b62814e6f0acd5f3d491a6',
    sizeBytes: 255_560_985,
    libraries: {
      [CORE_LIBRARY]: '5104254339ecadae808da771bd0b63b240f0dbd466514234905e54372435c303',
      'libonnxruntime_providers_shared.so': '086ec1d5388f64153d9c63470d126693db9a182c8ce236d3a1119068471b8a0d',
      'libonnxruntime_providers_cuda.so': 'd5290158115fa5569a3fe8f1f4037ee9b0e86658a96e52f852bbb7039aa88137',
      'libonnxruntime_providers_tensorrt.so': '1882ee49fdb0e6fc2d272b00cfaf9a3310bf8580a34385c0eec4d82014ea172e',
    },
  },
  // The CUDA provider links the libraries of the next three.
  {
    file: 'nvidia_cuda_runtime-13.0.96-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl',
    sha256: '7f82250d7782aa23b6cfe765ecc7db554bd3c2870c43f3d1821f1d18aebf0548',
    sizeBytes: 2_243_632,
    libraries: {
      'libcudart.so.13': '96c42e418cec19054186b9429c321603cc190bf26a18104e19408117a2a817b0',
    },
  },
  {
    file: 'nvidia_cublas-13.1.1.3-py3-none-manylinux_2_27_x86_64.whl',
    sha256: '37936a16db8fe4ac1f065c2139360608a543a09275cb1a1af612e08cfa065436',
    sizeBytes: 423_138_758,
    libraries: {
      'libcublas.so.13': '25cde432108543626df85d887c730bf2cab96803ca16f9654e4abc8d2b45833e',
      'libcublasLt.so.13': '1489aeb75d55ee55782798343ac66f57771d561cc1fe1e0491568deefa0e6515',
    },
  },
  {
    file: 'nvidia_curand-10.4.0.35-py3-none-manylinux_2_27_x86_64.whl',
    sha256: '1aee33a5da6e1db083fe2b90082def8915f30f3248d5896bcec36a579d941bfc',
    sizeBytes: 59_544_258,
    libraries: {
      'libcurand.so.10': 'b53732a66b302b11926e00f762e2c2ba67058347ff93cf4ae709de45e93e06da',
    },
  },
  // The rest are loaded only when an operator needs them: cuDNN and cuFFT by the provider, and the compilers by those.
  {
    file: 'nvidia_cudnn_cu13-9.20.0.48-py3-none-manylinux_2_27_x86_64.whl',
    sha256: '0c45dd8eeb50b603f07995b1b300c62ffe6a1980482b82b3bcf94a4ca9d49304',
    sizeBytes: 366_173_588,
    libraries: {
      'libcudnn.so.9': 'b88025af76979b3f1af208790195093684fe01cb8d190528856058f988016660',
      'libcudnn_adv.so.9': '7702094a50dbea5b8244df01af8e9d3565309d3996bbc8ca96b6c7a207d2d6bd',
      'libcudnn_cnn.so.9': 'e830c5cba875ebeb8ed3cfde5cc038a2703692ce714a8a4ff28666ac8e2c5732',
      'libcudnn_engines_precompiled.so.9': 'e5133109f710c215d72fdc8f1d9be187f4760f5f32e57cc8c57515ea9e91455e',
      'libcudnn_engines_runtime_compiled.so.9': '28db2a6f433a184e264d927b183c47ecaf72dc65ed58245a6d2380f980e29cd3',
      'libcudnn_graph.so.9': '35c099d318433a88d292775676a51a07d2dd152c3ae799b1c21a75b40f78e456',
      'libcudnn_heuristic.so.9': 'a41eb9baa9ccc9e2d6c9f2ca226021b54c8ee2df4abf3a91e41687847b481228',
      'libcudnn_ops.so.9': '705d3dcf9b209fdbeeecd8aaec5fcd0f6f55de5661e1c1388b5a4b8fd29db7c3',
    },
  },
  {
    file: 'nvidia_cufft-12.0.0.61-py3-none-manylinux2014_x86_64.manylinux_2_17_x86_64.whl',
    sha256: '6c44f692dce8fd5ffd3e3df134b6cdb9c2f72d99cf40b62c32dde45eea9ddad3',
    sizeBytes: 214_085_489,
    libraries: {
      'libcufft.so.12': '0933f68bb7e3bf90f86d70bc87cd2f69027f7757e89e5de5e19ec33a53fd8d3a',
    },
  },
  {
    file: 'nvidia_cuda_nvrtc-13.0.88-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl',
    sha256: 'ad9b6d2ead2435f11cbb6868809d2adeeee302e9bb94bcf0539c7a40d80e8575',
    sizeBytes: 90_215_200,
    libraries: {
      'libnvrtc.so.13': 'a49e67e8e74590f1e98de55c39c6287efd3f59e3c3797464d7bbe0fe01349b11',
      'libnvrtc-builtins.so.13.0': '91dcd944d01da9c0f08fff5d779db136a47f6d62bdb63bae900d2f481e92c3a2',
    },
  },
  {
    file: 'nvidia_nvjitlink-13.0.88-py3-none-manylinux2010_x86_64.manylinux_2_12_x86_64.whl',
    sha256: '13a74f429e23b921c1109976abefacc69835f2f433ebd323d3946e11d804e47b',
    sizeBytes: 40_713_933,
    libraries: {
      'libnvJitLink.so.13': '931347fa77d9fd5511059e04627f122b1ee33e409f22c3273ddddbe065713a3a',
    },
  },
]

/** The project's name on an index, such as `nvidia-cublas`. */
export function projectOf({ file }: Wheel): string {
  return file.split('-')[0]!.replaceAll('_', '-')
}
