//! One loop for every optimiser: history, progress, early stopping and errors.

use std::cell::{Cell, RefCell};

use argmin::core::{
    CostFunction, Error as ArgminError, Executor, Gradient, KV, Problem, Solver, State as _,
    TerminationReason, TerminationStatus,
};
use argmin::solver::linesearch::MoreThuenteLineSearch;
use argmin::solver::neldermead::NelderMead;
use argmin::solver::quasinewton::LBFGS;
use qmal_core::{Context, Error, Result, ensure};
use qmal_runtime::Task;

use super::adam::Adam;
use super::spsa::Spsa;
use super::{End, Objective, Optimiser, State, StopReason};

/// A change of the loss below this is convergence.
const TOLERANCE: f64 = 1e-7;
/// The steps that L-BFGS remembers.
const MEMORY: usize = 30;
/// The most gradients in one line search.
const LONGEST_SEARCH: usize = 30;
/// How far the methods without gradients first look.
const FIRST_REACH: f64 = 0.3;

/// Is shown the point after each step, and says whether to go on.
pub(crate) type Watcher<'a> = dyn FnMut(&[f64]) -> Result<bool> + 'a;

/// A loss and its gradient.
type Slope = (f64, Vec<f64>);

/// The settings of a minimisation.
#[derive(Clone, Copy)]
pub(crate) struct Run {
    /// For the progress bar.
    pub(crate) name: &'static str,
    pub(crate) optimiser: Optimiser,
    pub(crate) iterations: usize,
}

impl Run {
    pub(crate) fn minimise(
        self,
        objective: &dyn Objective,
        start: Vec<f64>,
        watcher: &mut Watcher<'_>,
        context: &Context,
    ) -> Result<End> {
        ensure::at_least("the number of iterations", self.iterations, 1)?;
        let session = Session {
            run: self,
            objective,
            watcher: RefCell::new(watcher),
            task: context.task(self.name, self.iterations),
            history: RefCell::default(),
            latest: RefCell::default(),
            gradients: Cell::new(0),
            ending: RefCell::default(),
        };
        let outcome = match self.optimiser {
            Optimiser::Lbfgs => {
                let solver = LBFGS::new(MoreThuenteLineSearch::new(), MEMORY);
                session.execute(solver.with_tolerance_cost(TOLERANCE).map_err(Error::other)?, start)
            }
            Optimiser::Adam => session.execute(Adam::default(), start),
            Optimiser::Spsa => session.execute(Spsa::new(context.seed().child("spsa")), start),
            Optimiser::NelderMead => {
                let mut simplex = vec![start.clone(); start.len() + 1];
                (0..start.len()).for_each(|axis| simplex[axis][axis] += FIRST_REACH);
                let solver = NelderMead::new(simplex).with_sd_tolerance(TOLERANCE);
                session.execute(solver.map_err(Error::other)?, start)
            }
            Optimiser::Cobyla => Ok(session.cobyla(&start)),
        };
        let is_early = session.ending.take().transpose()?.is_some();
        let (point, stop) = outcome.map_err(Error::other)?;
        let stop = if is_early { StopReason::EarlyStopping } else { stop };
        Ok(End { point, history: session.history.take(), stop })
    }
}

/// What a solver is given as its problem.
struct Session<'a, 'w> {
    run: Run,
    objective: &'a dyn Objective,
    watcher: RefCell<&'a mut Watcher<'w>>,
    task: Task<'a>,
    history: RefCell<Vec<f64>>,
    /// A point with its loss and gradient, which solvers ask for one after the other.
    latest: RefCell<Option<(Vec<f64>, Slope)>>,
    /// Those computed in this step.
    gradients: Cell<usize>,
    /// An early stop or an error. The solvers would lose an error's type, or panic on it.
    ending: RefCell<Option<Result<()>>>,
}

impl Session<'_, '_> {
    fn step(&self) -> usize {
        if self.run.optimiser.is_stochastic() { self.history.borrow().len() } else { 0 }
    }

    fn has_ended(&self) -> bool {
        self.ending.borrow().is_some()
    }

    /// Does `work` unless the run has ended, and ends the run if it fails.
    fn attempt<T>(&self, work: impl FnOnce() -> Result<T>) -> Option<T> {
        if self.has_ended() {
            return None;
        }
        work().map_err(|error| self.ending.replace(Some(Err(error)))).ok()
    }

    fn loss(&self, point: &[f64]) -> f64 {
        self.attempt(|| self.objective.loss(point, self.step())).unwrap_or(f64::MAX)
    }

    fn differentiate(&self, point: &[f64]) -> Result<Slope, ArgminError> {
        if let Some((known, slope)) = &*self.latest.borrow()
            && known == point
        {
            return Ok(slope.clone());
        }
        self.gradients.update(|count| count + 1);
        let is_sane = self.gradients.get() <= LONGEST_SEARCH && point.iter().all(|x| x.is_finite());
        let found =
            is_sane.then(|| self.attempt(|| self.objective.loss_and_gradient(point, self.step())));
        let (loss, gradient) =
            found.flatten().ok_or_else(|| ArgminError::msg("the search failed"))?;
        self.latest.replace(Some((point.to_vec(), (loss, gradient.clone()))));
        Ok((loss, gradient))
    }

    fn record(&self, point: &[f64], loss: f64) {
        let goes_on = self.attempt(|| {
            self.history.borrow_mut().push(loss);
            self.task.advance(1)?;
            self.watcher.borrow_mut()(point)
        });
        if goes_on == Some(false) {
            self.ending.replace(Some(Ok(())));
        }
        self.gradients.set(0);
        if self.run.optimiser.is_stochastic() {
            self.latest.take();
        }
    }

    fn execute<'s, G: Clone>(
        &'s self,
        solver: impl Solver<&'s Self, State<G>>,
        start: Vec<f64>,
    ) -> Result<(Vec<f64>, StopReason), ArgminError> {
        let executor = Executor::new(self, Recorded { solver, session: self });
        let iterations = self.run.iterations as u64;
        let mut state =
            executor.configure(|state| state.param(start).max_iters(iterations)).run()?.state;
        let stop = match state.get_termination_reason() {
            Some(TerminationReason::MaxItersReached) => StopReason::IterationLimit,
            Some(TerminationReason::SolverConverged) => StopReason::Converged,
            _ => StopReason::Stalled,
        };
        // The least loss on a mini-batch is mostly luck.
        let last = state.take_param().filter(|_| self.run.optimiser.is_stochastic());
        Ok((last.or(state.take_best_param()).unwrap_or_default(), stop))
    }

    /// The crate runs its own loop, which ends once the loss no longer changes.
    fn cobyla(&self, start: &[f64]) -> (Vec<f64>, StopReason) {
        let best = RefCell::new((start.to_vec(), f64::MAX));
        let loss = |point: &[f64], (): &mut ()| {
            let loss = self.loss(point);
            if loss < best.borrow().1 {
                best.replace((point.to_vec(), loss));
            }
            let (point, least) = &*best.borrow();
            self.record(point, *least);
            if self.has_ended() { *least } else { loss }
        };
        let outcome = cobyla::minimize(
            loss,
            start,
            &vec![(f64::NEG_INFINITY, f64::INFINITY); start.len()],
            &[] as &[&dyn cobyla::Func<()>],
            (),
            self.run.iterations.min(i32::MAX as usize),
            cobyla::RhoBeg::All(FIRST_REACH),
            Some(cobyla::StopTols { xtol_rel: 1e-4, ..Default::default() }),
        );
        let stop = match outcome {
            Ok((cobyla::SuccessStatus::MaxEvalReached, ..)) => StopReason::IterationLimit,
            Ok(_) => StopReason::Converged,
            Err(_) => StopReason::Stalled,
        };
        (best.into_inner().0, stop)
    }
}

impl CostFunction for &Session<'_, '_> {
    type Param = Vec<f64>;
    type Output = f64;

    fn cost(&self, point: &Vec<f64>) -> Result<f64, ArgminError> {
        match self.run.optimiser {
            Optimiser::Lbfgs | Optimiser::Adam => Ok(self.differentiate(point)?.0),
            _ => Ok(self.loss(point)),
        }
    }
}

impl Gradient for &Session<'_, '_> {
    type Param = Vec<f64>;
    type Gradient = Vec<f64>;

    fn gradient(&self, point: &Vec<f64>) -> Result<Vec<f64>, ArgminError> {
        Ok(self.differentiate(point)?.1)
    }
}

/// A solver whose steps the session hears of, and which the session can end.
struct Recorded<'s, 'a, 'w, S> {
    solver: S,
    session: &'s Session<'a, 'w>,
}

impl<O, G: Clone, S: Solver<O, State<G>>> Solver<O, State<G>> for Recorded<'_, '_, '_, S> {
    fn name(&self) -> &str {
        self.solver.name()
    }

    fn init(
        &mut self,
        problem: &mut Problem<O>,
        state: State<G>,
    ) -> Result<(State<G>, Option<KV>), ArgminError> {
        self.solver.init(problem, state)
    }

    fn next_iter(
        &mut self,
        problem: &mut Problem<O>,
        state: State<G>,
    ) -> Result<(State<G>, Option<KV>), ArgminError> {
        let (state, facts) = self.solver.next_iter(problem, state)?;
        if let Some(point) = state.get_param() {
            self.session.record(point, state.get_cost());
        }
        Ok((state, facts))
    }

    fn terminate(&mut self, state: &State<G>) -> TerminationStatus {
        if self.session.has_ended() {
            return TerminationStatus::Terminated(TerminationReason::Interrupt);
        }
        self.solver.terminate(state)
    }
}
