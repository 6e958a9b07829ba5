//! The simulator. Arrays cross as a type's name, a shape and bytes.

use npukit::{Array, Context};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;

use crate::call::{interruptible, json, raise};
use crate::source::Source;

type Flat<Data> = (String, Vec<u64>, Data);

#[pyclass(module = "npukit._native")]
pub struct Simulator {
    simulator: npukit::Simulator,
    context: Context,
}

#[pymethods]
impl Simulator {
    #[new]
    fn new(py: Python<'_>, source: &Source) -> PyResult<Self> {
        let context = source.context();
        let load = || npukit::Simulator::new(&source.source, &context);
        Ok(Self { simulator: interruptible(py, &context, load)?, context })
    }

    fn tensors(&self) -> PyResult<String> {
        json(&[self.simulator.inputs(), self.simulator.outputs()]).map_err(raise)
    }

    fn run(
        &mut self,
        py: Python<'_>,
        inputs: Vec<Flat<PyBackedBytes>>,
        dequantize: bool,
    ) -> PyResult<Vec<Flat<Vec<u8>>>> {
        let Self { simulator, context } = self;
        interruptible(py, context, || {
            let inputs = inputs
                .into_iter()
                .map(|(dtype, shape, data)| Array::new(&dtype, shape, data.to_vec()));
            let mut outputs = simulator.run(&inputs.collect::<Result<Vec<_>, _>>()?)?;
            if dequantize {
                outputs = simulator.dequantize(&outputs)?;
            }
            let flatten =
                |array: &Array| (array.dtype().into(), array.shape().into(), array.data().into());
            Ok(outputs.iter().map(flatten).collect())
        })
    }

    fn reset(&mut self) -> PyResult<()> {
        self.simulator.reset().map_err(raise)
    }
}
