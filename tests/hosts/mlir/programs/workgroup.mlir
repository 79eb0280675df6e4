// Each block of 32 threads reverses its values through work-group memory.

gpu.module @kernels {
  gpu.func @reverse(%values: memref<224xf32>) kernel
      attributes {spirv.entry_point_abi = #spirv.entry_point_abi<>} {
    %last = arith.constant 31 : index
    %i = gpu.global_id x
    %thread = gpu.thread_id x
    %tile = memref.alloc() : memref<32xf32, #spirv.storage_class<Workgroup>>
    %mine = memref.load %values[%i] : memref<224xf32>
    memref.store %mine, %tile[%thread] : memref<32xf32, #spirv.storage_class<Workgroup>>
    gpu.barrier
    %opposite = arith.subi %last, %thread : index
    %theirs = memref.load %tile[%opposite] : memref<32xf32, #spirv.storage_class<Workgroup>>
    memref.store %theirs, %values[%i] : memref<224xf32>
    gpu.return
  }
}

func.func @run() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %last = arith.constant 31 : index
  %blocks = arith.constant 7 : index
  %threads = arith.constant 32 : index
  %count = arith.constant 224 : index
  %exact = arith.constant 0.0 : f64

  %values = gpu.alloc host_shared () : memref<224xf32>
  %any_values = memref.cast %values : memref<224xf32> to memref<?xf32>
  func.call @randomise(%c1, %any_values) : (index, memref<?xf32>) -> ()

  gpu.launch_func @kernels::@reverse blocks in (%blocks, %c1, %c1) threads in (%threads, %c1, %c1)
      args(%values : memref<224xf32>)

  scf.for %i = %c0 to %count step %c1 {
    %opposite = arith.xori %i, %last : index
    %expected = func.call @random64(%c1, %opposite) : (index, index) -> f64
    %actual = memref.load %values[%i] : memref<224xf32>
    func.call @expect(%actual, %expected, %exact) : (f32, f64, f64) -> ()
  }
  return
}
