//! A network with one hidden layer that chooses which way to push, and Adam to train it.

use fastrand::Rng;

const INPUTS: usize = 4;
const HIDDEN: usize = 16;
/// Each hidden unit has a weight for each input, a bias, and a weight into the output.
const UNIT_LEN: usize = INPUTS + 2;
const BIAS: usize = INPUTS;
const OUTPUT: usize = INPUTS + 1;

pub(crate) type Weights = [f32; HIDDEN * UNIT_LEN];
pub(crate) const ZEROS: Weights = [0.0; HIDDEN * UNIT_LEN];

pub(crate) struct Policy {
    pub(crate) weights: Weights,
    /// Adam's running means of the gradient and of its square.
    moments: [Weights; 2],
    updates: i32,
}

impl Policy {
    pub(crate) fn new(random: &mut Rng) -> Self {
        let mut weights = ZEROS.map(|_| 2.0 * random.f32() - 1.0);
        // It starts by pushing at random.
        weights.chunks_mut(UNIT_LEN).for_each(|unit| unit[OUTPUT] = 0.0);
        Self { weights, moments: [ZEROS; 2], updates: 0 }
    }

    pub(crate) fn chance_of_right(&self, state: [f32; INPUTS]) -> f32 {
        let units = self.weights.chunks(UNIT_LEN);
        let logit: f32 = units.map(|unit| unit[OUTPUT] * activation(unit, state)).sum();
        1.0 / (1.0 + (-logit).exp())
    }

    /// Adds `scale` times the gradient of the logit at `state`.
    pub(crate) fn add_gradient(&self, state: [f32; INPUTS], scale: f32, gradient: &mut Weights) {
        for (unit, gradient) in self.weights.chunks(UNIT_LEN).zip(gradient.chunks_mut(UNIT_LEN)) {
            let activation = activation(unit, state);
            let slope = scale * unit[OUTPUT] * (1.0 - activation * activation);
            (0..INPUTS).for_each(|input| gradient[input] += slope * state[input]);
            gradient[BIAS] += slope;
            gradient[OUTPUT] += scale * activation;
        }
    }

    /// Takes one step of Adam up the gradient.
    pub(crate) fn ascend(&mut self, gradient: &Weights, lr: f32) {
        const BETAS: [f32; 2] = [0.9, 0.999];
        self.updates += 1;
        let [mean_share, square_share] = BETAS.map(|beta| 1.0 - beta.powi(self.updates));
        let [means, squares] = &mut self.moments;
        for (index, slope) in gradient.iter().enumerate() {
            means[index] += (1.0 - BETAS[0]) * (slope - means[index]);
            squares[index] += (1.0 - BETAS[1]) * (slope * slope - squares[index]);
            let size = (squares[index] / square_share).sqrt() + 1e-8;
            self.weights[index] += lr * means[index] / mean_share / size;
        }
    }
}

fn activation(unit: &[f32], state: [f32; INPUTS]) -> f32 {
    let weighted =
        unit[0] * state[0] + unit[1] * state[1] + unit[2] * state[2] + unit[3] * state[3];
    (weighted + unit[BIAS]).tanh()
}
