//! MTTKRP and CP decompositions.

use criterion::{Criterion, criterion_group, criterion_main};
use ndarray::Array2;
use qmal_benches::uniform_rows;
use qmal_core::Context;
use qmal_tensor::{CpAls, CpApr, DenseTensor, Mttkrp, SparseTensor, TensorRef};

const RANK: usize = 16;
const SPARSE_SHAPE: [usize; 3] = [10_000, 8_000, 6_000];
const DENSE_SHAPE: [usize; 3] = [200; 3];

/// A million draws of a cell. A `skew` above 1 crowds them into the low indices.
fn sparse(skew: i32) -> SparseTensor {
    let shares = uniform_rows(SPARSE_SHAPE.len(), 1_000_000, 0);
    let indices = shares.rows().into_iter().zip(SPARSE_SHAPE).map(|(shares, size)| {
        shares.iter().map(|share| (share.powi(skew) * size as f64) as u32).collect()
    });
    SparseTensor::new(SPARSE_SHAPE.into(), indices.collect(), vec![1.0; shares.ncols()]).unwrap()
}

fn decompositions(criterion: &mut Criterion) {
    let (uniform, skewed, context) = (sparse(1), sparse(6), Context::default());
    let cells = uniform_rows(1, DENSE_SHAPE.iter().product(), 0);
    let dense = DenseTensor::new(cells.into_shape_with_order(DENSE_SHAPE).unwrap()).unwrap();
    let tensors: [(_, TensorRef<'_>, _); 3] = [
        ("uniform", (&uniform).into(), SPARSE_SHAPE),
        ("skewed", (&skewed).into(), SPARSE_SHAPE),
        ("dense", (&dense).into(), DENSE_SHAPE),
    ];
    let mut group = criterion.benchmark_group("tensors");
    group.sample_size(10);
    for (name, tensor, shape) in tensors {
        let factors: [Array2<f64>; 3] = shape.map(|size| uniform_rows(size, RANK, 1));
        let mut mttkrp = Mttkrp::new(tensor, RANK, context.budget()).unwrap();
        group.bench_function(format!("mttkrp/{name}"), |bencher| {
            bencher.iter(|| mttkrp.product(&factors, 1).unwrap());
        });
        let als = CpAls { rank: RANK, max_sweeps: 10, tolerance: 0.0 };
        group.bench_function(format!("cp_als/{name}"), |bencher| {
            bencher.iter(|| als.fit(tensor, &context).unwrap());
        });
    }
    let apr = CpApr { rank: RANK, max_sweeps: 1, ..CpApr::default() };
    group.bench_function("cp_apr/skewed", |bencher| {
        bencher.iter(|| apr.fit(&skewed, &context).unwrap());
    });
}

criterion_group!(benches, decompositions);
criterion_main!(benches);
