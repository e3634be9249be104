//! A pole on a cart, with the equations and constants of Barto, Sutton and Anderson (1983).

use fastrand::Rng;

/// An episode that lasts this long has been won.
pub(crate) const MAX_STEPS: usize = 500;

const GRAVITY: f32 = 9.8;
const CART_MASS: f32 = 1.0;
const POLE_MASS: f32 = 0.1;
const HALF_LENGTH: f32 = 0.5;
const FORCE: f32 = 10.0;
const SECONDS_PER_STEP: f32 = 0.02;
const MAX_POSITION: f32 = 2.4;
const MAX_ANGLE: f32 = 12.0_f32.to_radians();

pub(crate) struct CartPole {
    position: f32,
    velocity: f32,
    angle: f32,
    spin: f32,
}

impl CartPole {
    pub(crate) fn new(random: &mut Rng) -> Self {
        let [position, velocity, angle, spin] = [(); 4].map(|()| 0.1 * random.f32() - 0.05);
        Self { position, velocity, angle, spin }
    }

    /// The state, with each part scaled to about -1 to 1.
    pub(crate) fn observe(&self) -> [f32; 4] {
        [self.position / MAX_POSITION, self.velocity, self.angle / MAX_ANGLE, self.spin]
    }

    pub(crate) fn push(&mut self, to_the_right: bool) {
        let force = if to_the_right { FORCE } else { -FORCE };
        let (sin, cos) = self.angle.sin_cos();
        let mass = CART_MASS + POLE_MASS;
        let thrust = (force + POLE_MASS * HALF_LENGTH * self.spin.powi(2) * sin) / mass;
        let inertia = HALF_LENGTH * (4.0 / 3.0 - POLE_MASS * cos.powi(2) / mass);
        let spin_change = (GRAVITY * sin - cos * thrust) / inertia;
        let acceleration = thrust - POLE_MASS * HALF_LENGTH * spin_change * cos / mass;

        self.position += SECONDS_PER_STEP * self.velocity;
        self.velocity += SECONDS_PER_STEP * acceleration;
        self.angle += SECONDS_PER_STEP * self.spin;
        self.spin += SECONDS_PER_STEP * spin_change;
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.position.abs() > MAX_POSITION || self.angle.abs() > MAX_ANGLE
    }
}
