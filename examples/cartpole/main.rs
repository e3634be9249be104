//! Learns to balance a pole with several worker threads: `cartpole [LR] [SEED] [LOG_DIR]`.
//!
//! The method is REINFORCE. The workers record to one meter, and the main thread dumps it.

mod policy;
mod world;

use std::error::Error;
use std::path::PathBuf;

use fastrand::Rng;
use policy::{Policy, ZEROS};
use tensorlog::{HParams, Meter, Status, SummaryWriter};
use world::{CartPole, MAX_STEPS};

const USAGE: &str = "usage: cartpole [LR] [SEED] [LOG_DIR], such as: cartpole 0.01 1 runs/cartpole";
const WORKERS: usize = 4;
const UPDATES: usize = 100;
/// For each update, each worker plays whole episodes until it has taken this many steps.
const STEPS_PER_WORKER: usize = 500;
const DISCOUNT: f32 = 0.99;

/// One step of an episode.
struct Move {
    state: [f32; 4],
    /// The slope of the chosen action's log-probability with respect to the policy's logit.
    score: f32,
    /// The discounted reward from here on.
    value: f32,
}

fn main() -> Result<(), Box<dyn Error>> {
    let mut arguments = std::env::args().skip(1);
    let lr: f32 = arguments.next().map_or(Ok(0.01), |text| text.parse()).or(Err(USAGE))?;
    let seed: u64 = arguments.next().map_or(Ok(1), |text| text.parse()).or(Err(USAGE))?;
    let log_dir = PathBuf::from(arguments.next().unwrap_or("runs/cartpole".into()));

    let writer = SummaryWriter::new(log_dir.join(format!("lr={lr}/seed={seed}")))?;
    writer.add_hparams(HParams::new().set("lr", lr).set("seed", seed).metrics(["return"]))?;
    let meter = writer.meter();

    let mut random = Rng::with_seed(seed);
    let mut policy = Policy::new(&mut random);
    for update in 1..=UPDATES {
        let moves: Vec<Move> = std::thread::scope(|scope| {
            let _timer = meter.time("time/rollout");
            let (policy, meter) = (&policy, &meter);
            let randoms = [(); WORKERS].map(|()| random.fork());
            let workers = randoms.map(|random| scope.spawn(move || play(policy, random, meter)));
            workers.into_iter().flat_map(|worker| worker.join().unwrap()).collect()
        });
        learn(&mut policy, &moves, lr, &meter);

        let row = meter.dump(update)?;
        if update % 20 == 0 {
            println!("Update {update} of {UPDATES}\n{row}\n");
        }
    }
    writer.add_status(Status::Success)?;
    writer.close()?;

    println!("To see the run:\n\n    tensorboard --logdir {log_dir:?}");
    Ok(())
}

fn play(policy: &Policy, mut random: Rng, meter: &Meter) -> Vec<Move> {
    let mut moves = Vec::new();
    while moves.len() < STEPS_PER_WORKER {
        let (mut world, first) = (CartPole::new(&mut random), moves.len());
        while !world.has_failed() && moves.len() - first < MAX_STEPS {
            let state = world.observe();
            let chance = policy.chance_of_right(state);
            let goes_right = random.f32() < chance;
            world.push(goes_right);
            moves.push(Move { state, score: f32::from(goes_right) - chance, value: 0.0 });
            meter.mean("policy/confidence", chance.max(1.0 - chance));
        }

        // Each step earns 1. An episode that was only cut short would have gone on earning.
        let episode = &mut moves[first..];
        let mut value = if world.has_failed() { 0.0 } else { 1.0 / (1.0 - DISCOUNT) };
        for step in episode.iter_mut().rev() {
            value = 1.0 + DISCOUNT * value;
            step.value = value;
        }
        meter.mean("return", episode.len());
        meter.window("episodes/mean_of_last_100", episode.len(), 100);
        meter.max("episodes/longest", episode.len());
        meter.sum("episodes/count", 1);
        meter.rate("time/steps_per_second", episode.len());
        meter.histogram("episodes/lengths", &[episode.len()]);
    }
    moves
}

fn learn(policy: &mut Policy, moves: &[Move], lr: f32, meter: &Meter) {
    let _timer = meter.time("time/learn");
    let count = moves.len() as f32;
    let baseline = moves.iter().map(|step| step.value).sum::<f32>() / count;
    let advantages: Vec<f32> = moves.iter().map(|step| step.value - baseline).collect();
    let mut gradient = ZEROS;
    for (step, advantage) in moves.iter().zip(&advantages) {
        policy.add_gradient(step.state, advantage * step.score / count, &mut gradient);
    }
    policy.ascend(&gradient, lr);

    meter.last("policy/grad_norm", gradient.iter().map(|slope| slope * slope).sum::<f32>().sqrt());
    meter.histogram("policy/advantages", &advantages);
    meter.histogram("policy/weights", &policy.weights);
}
