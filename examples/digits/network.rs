//! A network with one hidden layer, trained by stochastic gradient descent.

use crate::data::{CLASSES, Digit, PIXELS};

pub(crate) const HIDDEN: usize = 64;

pub(crate) struct Network {
    pub(crate) hidden: Layer,
    pub(crate) output: Layer,
}

/// What the network makes of one digit.
pub(crate) struct Prediction {
    pub(crate) features: Vec<f32>,
    pub(crate) probabilities: Vec<f32>,
}

pub(crate) struct Layer {
    /// One row for each output.
    pub(crate) weights: Vec<f32>,
    biases: Vec<f32>,
    /// Of the last batch.
    pub(crate) weight_gradients: Vec<f32>,
    bias_gradients: Vec<f32>,
}

impl Network {
    pub(crate) fn new(random: &mut fastrand::Rng) -> Self {
        Self {
            hidden: Layer::new(PIXELS, HIDDEN, random),
            output: Layer::new(HIDDEN, CLASSES, random),
        }
    }

    pub(crate) fn predict(&self, digit: &Digit) -> Prediction {
        let features: Vec<f32> = self.hidden.forward(&digit.pixels).map(|x| x.max(0.0)).collect();
        let logits: Vec<f32> = self.output.forward(&features).collect();
        let top = logits.iter().copied().fold(f32::MIN, f32::max);
        let total: f32 = logits.iter().map(|logit| (logit - top).exp()).sum();
        let probabilities = logits.iter().map(|logit| (logit - top).exp() / total).collect();
        Prediction { features, probabilities }
    }

    /// Takes one step, and returns the batch's mean loss.
    pub(crate) fn train(&mut self, batch: &[Digit], learning_rate: f32) -> f32 {
        self.hidden.clear_gradients();
        self.output.clear_gradients();
        let share = 1.0 / batch.len() as f32;
        let mut loss = 0.0;
        for digit in batch {
            let prediction = self.predict(digit);
            loss += share * prediction.loss(digit);

            let mut errors = prediction.probabilities;
            errors[digit.label] -= 1.0;
            errors.iter_mut().for_each(|error| *error *= share);
            let mut errors = self.output.backward(&prediction.features, &errors);
            for (error, &feature) in errors.iter_mut().zip(&prediction.features) {
                *error *= f32::from(feature > 0.0);
            }
            self.hidden.backward(&digit.pixels, &errors);
        }
        self.hidden.descend(learning_rate);
        self.output.descend(learning_rate);
        loss
    }
}

impl Prediction {
    /// Cross-entropy.
    pub(crate) fn loss(&self, digit: &Digit) -> f32 {
        -self.probabilities[digit.label].max(1e-9).ln()
    }

    pub(crate) fn label(&self) -> usize {
        let by_probability =
            |&a: &usize, &b: &usize| self.probabilities[a].total_cmp(&self.probabilities[b]);
        (0..CLASSES).max_by(by_probability).unwrap_or(0)
    }
}

impl Layer {
    fn new(inputs: usize, outputs: usize, random: &mut fastrand::Rng) -> Self {
        // The sum of four uniform draws is close enough to a normal one.
        let scale = (6.0 / inputs as f32).sqrt();
        let mut weight = || scale * (0..4).map(|_| random.f32() - 0.5).sum::<f32>();
        Self {
            weights: (0..inputs * outputs).map(|_| weight()).collect(),
            biases: vec![0.0; outputs],
            weight_gradients: vec![0.0; inputs * outputs],
            bias_gradients: vec![0.0; outputs],
        }
    }

    fn forward(&self, input: &[f32]) -> impl Iterator<Item = f32> {
        let dot =
            move |row: &[f32]| row.iter().zip(input).map(|(weight, x)| weight * x).sum::<f32>();
        self.weights.chunks(input.len()).zip(&self.biases).map(move |(row, bias)| dot(row) + bias)
    }

    /// Adds to the gradients, and returns the errors of the input.
    fn backward(&mut self, input: &[f32], errors: &[f32]) -> Vec<f32> {
        let mut input_errors = vec![0.0; input.len()];
        let rows =
            self.weights.chunks(input.len()).zip(self.weight_gradients.chunks_mut(input.len()));
        for (((weights, gradients), bias_gradient), &error) in
            rows.zip(&mut self.bias_gradients).zip(errors)
        {
            *bias_gradient += error;
            add_scaled(gradients, error, input);
            add_scaled(&mut input_errors, error, weights);
        }
        input_errors
    }

    fn clear_gradients(&mut self) {
        self.weight_gradients.fill(0.0);
        self.bias_gradients.fill(0.0);
    }

    fn descend(&mut self, learning_rate: f32) {
        add_scaled(&mut self.weights, -learning_rate, &self.weight_gradients);
        add_scaled(&mut self.biases, -learning_rate, &self.bias_gradients);
    }
}

fn add_scaled(totals: &mut [f32], scale: f32, values: &[f32]) {
    totals.iter_mut().zip(values).for_each(|(total, value)| *total += scale * value);
}
