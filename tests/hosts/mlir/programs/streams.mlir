// One stream uploads x and slowly adds it to y. Another waits for that through an event, adds y to
// z, and downloads z. Without the wait, it would run ahead and read y too early.

gpu.module @kernels {
  gpu.func @add_repeatedly(%from: memref<64xf32>, %to: memref<64xf32>, %times: index) kernel
      attributes {spirv.entry_point_abi = #spirv.entry_point_abi<>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %i = gpu.global_id x
    %step = memref.load %from[%i] : memref<64xf32>
    %start = memref.load %to[%i] : memref<64xf32>
    // Every other round takes the step back, so an odd count adds it once.
    %end:2 = scf.for %round = %c0 to %times step %c1
        iter_args(%sum = %start, %change = %step) -> (f32, f32) {
      %next = arith.addf %sum, %change : f32
      %opposite = arith.negf %change : f32
      scf.yield %next, %opposite : f32, f32
    }
    memref.store %end#0, %to[%i] : memref<64xf32>
    gpu.return
  }
}

func.func @run() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %count = arith.constant 64 : index
  %many = arith.constant 4000001 : index
  %two = arith.constant 2.0 : f32
  %five = arith.constant 5.0 : f32
  %seven = arith.constant 7.0 : f64
  %exact = arith.constant 0.0 : f64

  %host = memref.alloc() : memref<64xf32>
  %any_host = memref.cast %host : memref<64xf32> to memref<?xf32>
  func.call @randomise(%c1, %any_host) : (index, memref<?xf32>) -> ()

  %first = gpu.wait async
  %x, %t1 = gpu.alloc async [%first] () : memref<64xf32>
  %y, %t2 = gpu.alloc async [%t1] () : memref<64xf32>
  %z, %t3 = gpu.alloc async [%t2] () : memref<64xf32>
  %t4 = gpu.memcpy async [%t3] %x, %host : memref<64xf32>, memref<64xf32>
  %t5 = gpu.memset async [%t4] %y, %two : memref<64xf32>, f32
  %t6 = gpu.launch_func async [%t5] @kernels::@add_repeatedly
      blocks in (%c1, %c1, %c1) threads in (%count, %c1, %c1)
      args(%x : memref<64xf32>, %y : memref<64xf32>, %many : index)

  %second = gpu.wait async [%t6]
  %t7 = gpu.memset async [%second] %z, %five : memref<64xf32>, f32
  %t8 = gpu.launch_func async [%t7] @kernels::@add_repeatedly
      blocks in (%c1, %c1, %c1) threads in (%count, %c1, %c1)
      args(%y : memref<64xf32>, %z : memref<64xf32>, %c1 : index)
  %t9 = gpu.memcpy async [%t8] %host, %z : memref<64xf32>, memref<64xf32>
  %t10 = gpu.dealloc async [%t9] %x : memref<64xf32>
  %t11 = gpu.dealloc async [%t10] %y : memref<64xf32>
  %t12 = gpu.dealloc async [%t11] %z : memref<64xf32>
  gpu.wait [%t12]

  scf.for %i = %c0 to %count step %c1 {
    %x_i = func.call @random64(%c1, %i) : (index, index) -> f64
    %expected = arith.addf %x_i, %seven : f64
    %actual = memref.load %host[%i] : memref<64xf32>
    func.call @expect(%actual, %expected, %exact) : (f32, f64, f64) -> ()
  }
  return
}
