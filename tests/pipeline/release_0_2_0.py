"""The project behind `storage/fixtures/store_0_2_0`, which release 0.2.0 checked, and so wrote.

Its keys hash these texts: do not change them.
"""

STUDY = """\
studies:
  covered:
    model:
      simulate: ./covered.py:simulate
      args: {path: gain.csv, times: {file: times.csv}, width: 1e-1}
      parameters: {a: [0, 1]}
      chunk_size: 50
    <<: &rest {observation: [1, 1], infer: {simulations: 200}}
  formula:
    model:
      predict: formula.py:predict
      parameters: {a: [0, 1]}
      noise: {kind: gaussian, sigma: 1/10}
    <<: *rest
  builtin: {model: {builtin: exponentials, args: {dimension: 1}}, <<: *rest}
  listed:
    model: {simulate: text.py:simulate, depends: [gain.txt], parameters: {a: [0, 1]}}
    <<: *rest
  text: {model: {simulate: text.py:simulate, parameters: {a: [0, 1]}}, <<: *rest}
  seldom: {model: {simulate: seldom.py:simulate, parameters: {a: [0, 1]}}, <<: *rest}
  generator: {model: {simulate: generator.py:simulate, parameters: {a: [0, 1]}}, <<: *rest}
"""
_START = "import numpy as np\nimport helper\n"
FILES = {
    "study.yaml": STUDY,
    "gain.csv": "2\n",
    "gain.txt": "2\n",
    "times.csv": "0.5\n2\n",
    "helper.py": "def noisy(theta, rng): return theta + rng.normal(size=(len(theta), 2))\n",
    "covered.py": _START + "def simulate(theta, rng, path, times, width):\n"
    "    return rng.normal(theta * times * np.loadtxt(path), width)\n",
    "formula.py": "def predict(theta): return theta * [1, 2]\n",
    "text.py": _START + "def simulate(theta, rng):\n"
    "    return helper.noisy(theta, rng) * np.loadtxt('gain.txt')\n",
    "seldom.py": _START + "def simulate(theta, rng):\n"
    "    return helper.noisy(theta, rng) * (np.loadtxt('gain.txt') if theta.max() > 0.5 else 1)\n",
    "generator.py": _START + "RNG = np.random.default_rng(0)\n"
    "def simulate(theta, rng): return helper.noisy(theta, RNG)\n",
}
