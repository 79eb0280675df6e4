// A 24 x 37 by 37 x 20 product, on a grid of two dimensions.

gpu.module @kernels {
  gpu.func @matmul(%a: memref<24x37xf32>, %b: memref<37x20xf32>, %c: memref<24x20xf32>) kernel
      attributes {spirv.entry_point_abi = #spirv.entry_point_abi<>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %depth = arith.constant 37 : index
    %zero = arith.constant 0.0 : f32
    %column = gpu.global_id x
    %row = gpu.global_id y
    %total = scf.for %k = %c0 to %depth step %c1 iter_args(%sum = %zero) -> f32 {
      %left = memref.load %a[%row, %k] : memref<24x37xf32>
      %right = memref.load %b[%k, %column] : memref<37x20xf32>
      %product = arith.mulf %left, %right : f32
      %next = arith.addf %sum, %product : f32
      scf.yield %next : f32
    }
    memref.store %total, %c[%row, %column] : memref<24x20xf32>
    gpu.return
  }
}

func.func @run() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c8 = arith.constant 8 : index
  %rows = arith.constant 24 : index
  %columns = arith.constant 20 : index
  %depth = arith.constant 37 : index
  %zero = arith.constant 0.0 : f64
  %tolerance = arith.constant 1.0e-5 : f64

  %a = gpu.alloc host_shared () : memref<24x37xf32>
  %b = gpu.alloc host_shared () : memref<37x20xf32>
  %c = gpu.alloc host_shared () : memref<24x20xf32>
  scf.for %k = %c0 to %depth step %c1 {
    scf.for %row = %c0 to %rows step %c1 {
      %value = func.call @random(%row, %k) : (index, index) -> f32
      memref.store %value, %a[%row, %k] : memref<24x37xf32>
    }
    scf.for %column = %c0 to %columns step %c1 {
      %seed = arith.addi %rows, %column : index
      %value = func.call @random(%seed, %k) : (index, index) -> f32
      memref.store %value, %b[%k, %column] : memref<37x20xf32>
    }
  }

  gpu.launch_func @kernels::@matmul blocks in (%c5, %c3, %c1) threads in (%c4, %c8, %c1)
      args(%a : memref<24x37xf32>, %b : memref<37x20xf32>, %c : memref<24x20xf32>)

  scf.for %row = %c0 to %rows step %c1 {
    scf.for %column = %c0 to %columns step %c1 {
      %seed = arith.addi %rows, %column : index
      %expected = scf.for %k = %c0 to %depth step %c1 iter_args(%sum = %zero) -> f64 {
        %left = func.call @random64(%row, %k) : (index, index) -> f64
        %right = func.call @random64(%seed, %k) : (index, index) -> f64
        %product = arith.mulf %left, %right : f64
        %next = arith.addf %sum, %product : f64
        scf.yield %next : f64
      }
      %actual = memref.load %c[%row, %column] : memref<24x20xf32>
      func.call @expect(%actual, %expected, %tolerance) : (f32, f64, f64) -> ()
    }
  }
  return
}
