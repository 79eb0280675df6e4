// y = y * y + x, for a length that fills no whole number of blocks. x is host-shared memory, and y
// is registered memory of the host's that the kernel gets twice.

gpu.module @kernels {
  gpu.func @multiply_add(%a: memref<1001xf32>, %x: memref<1001xf32>, %y: memref<1001xf32>) kernel
      attributes {spirv.entry_point_abi = #spirv.entry_point_abi<>} {
    %count = arith.constant 1001 : index
    %i = gpu.global_id x
    %is_inside = arith.cmpi ult, %i, %count : index
    scf.if %is_inside {
      %a_i = memref.load %a[%i] : memref<1001xf32>
      %x_i = memref.load %x[%i] : memref<1001xf32>
      %y_i = memref.load %y[%i] : memref<1001xf32>
      %product = arith.mulf %a_i, %y_i : f32
      %sum = arith.addf %product, %x_i : f32
      memref.store %sum, %a[%i] : memref<1001xf32>
    }
    gpu.return
  }
}

func.func @run() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %blocks = arith.constant 16 : index
  %threads = arith.constant 64 : index
  %count = arith.constant 1001 : index
  %tolerance = arith.constant 2.4e-7 : f64

  %x = gpu.alloc host_shared () : memref<1001xf32>
  %y = memref.alloc() : memref<1001xf32>
  %any_x = memref.cast %x : memref<1001xf32> to memref<?xf32>
  %any_y = memref.cast %y : memref<1001xf32> to memref<?xf32>
  %unranked_y = memref.cast %y : memref<1001xf32> to memref<*xf32>
  func.call @randomise(%c1, %any_x) : (index, memref<?xf32>) -> ()
  func.call @randomise(%c2, %any_y) : (index, memref<?xf32>) -> ()
  gpu.host_register %unranked_y : memref<*xf32>

  gpu.launch_func @kernels::@multiply_add blocks in (%blocks, %c1, %c1) threads in (%threads, %c1, %c1)
      args(%y : memref<1001xf32>, %x : memref<1001xf32>, %y : memref<1001xf32>)

  gpu.host_unregister %unranked_y : memref<*xf32>
  scf.for %i = %c0 to %count step %c1 {
    %x_i = func.call @random64(%c1, %i) : (index, index) -> f64
    %y_i = func.call @random64(%c2, %i) : (index, index) -> f64
    %square = arith.mulf %y_i, %y_i : f64
    %expected = arith.addf %square, %x_i : f64
    %actual = memref.load %y[%i] : memref<1001xf32>
    func.call @expect(%actual, %expected, %tolerance) : (f32, f64, f64) -> ()
  }
  return
}
