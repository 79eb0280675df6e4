// Arguments of 1, 2, 4, 8 and 16 bytes, around a pointer, each of which the kernel gives back.

gpu.module @kernels {
  gpu.func @echo(%byte: i8, %double: f64, %short: i16, %out: memref<7xf64>, %long: i64,
                 %float: f32, %int: i32, %vector: vector<4xf32>) kernel
      attributes {spirv.entry_point_abi = #spirv.entry_point_abi<>} {
    %c0 = arith.constant 0 : index
    %c1 = arith.constant 1 : index
    %c2 = arith.constant 2 : index
    %c3 = arith.constant 3 : index
    %c4 = arith.constant 4 : index
    %c5 = arith.constant 5 : index
    %c6 = arith.constant 6 : index
    %wide_byte = arith.sitofp %byte : i8 to f64
    memref.store %wide_byte, %out[%c0] : memref<7xf64>
    memref.store %double, %out[%c1] : memref<7xf64>
    %wide_short = arith.sitofp %short : i16 to f64
    memref.store %wide_short, %out[%c2] : memref<7xf64>
    %wide_long = arith.sitofp %long : i64 to f64
    memref.store %wide_long, %out[%c3] : memref<7xf64>
    %wide_float = arith.extf %float : f32 to f64
    memref.store %wide_float, %out[%c4] : memref<7xf64>
    %wide_int = arith.sitofp %int : i32 to f64
    memref.store %wide_int, %out[%c5] : memref<7xf64>
    %lane = vector.extract %vector[3] : f32 from vector<4xf32>
    %wide_vector = arith.extf %lane : f32 to f64
    memref.store %wide_vector, %out[%c6] : memref<7xf64>
    gpu.return
  }
}

func.func @run() {
  %c0 = arith.constant 0 : index
  %c1 = arith.constant 1 : index
  %c2 = arith.constant 2 : index
  %c3 = arith.constant 3 : index
  %c4 = arith.constant 4 : index
  %c5 = arith.constant 5 : index
  %c6 = arith.constant 6 : index
  %exact = arith.constant 0.0 : f64
  %byte = arith.constant -101 : i8
  %double = arith.constant 0.1234567890123 : f64
  %short = arith.constant -30001 : i16
  %long = arith.constant -4503599627370497 : i64
  %float = arith.constant 1.625 : f32
  %int = arith.constant 2000000011 : i32
  %vector = arith.constant dense<[1.0, 2.0, 3.0, -4.5]> : vector<4xf32>

  %out = gpu.alloc host_shared () : memref<7xf64>
  gpu.launch_func @kernels::@echo blocks in (%c1, %c1, %c1) threads in (%c1, %c1, %c1)
      args(%byte : i8, %double : f64, %short : i16, %out : memref<7xf64>, %long : i64,
           %float : f32, %int : i32, %vector : vector<4xf32>)

  %wide_byte = arith.sitofp %byte : i8 to f64
  %got_byte = memref.load %out[%c0] : memref<7xf64>
  func.call @expect64(%got_byte, %wide_byte, %exact) : (f64, f64, f64) -> ()
  %got_double = memref.load %out[%c1] : memref<7xf64>
  func.call @expect64(%got_double, %double, %exact) : (f64, f64, f64) -> ()
  %wide_short = arith.sitofp %short : i16 to f64
  %got_short = memref.load %out[%c2] : memref<7xf64>
  func.call @expect64(%got_short, %wide_short, %exact) : (f64, f64, f64) -> ()
  %wide_long = arith.sitofp %long : i64 to f64
  %got_long = memref.load %out[%c3] : memref<7xf64>
  func.call @expect64(%got_long, %wide_long, %exact) : (f64, f64, f64) -> ()
  %wide_float = arith.extf %float : f32 to f64
  %got_float = memref.load %out[%c4] : memref<7xf64>
  func.call @expect64(%got_float, %wide_float, %exact) : (f64, f64, f64) -> ()
  %wide_int = arith.sitofp %int : i32 to f64
  %got_int = memref.load %out[%c5] : memref<7xf64>
  func.call @expect64(%got_int, %wide_int, %exact) : (f64, f64, f64) -> ()
  %lane = vector.extract %vector[3] : f32 from vector<4xf32>
  %wide_vector = arith.extf %lane : f32 to f64
  %got_vector = memref.load %out[%c6] : memref<7xf64>
  func.call @expect64(%got_vector, %wide_vector, %exact) : (f64, f64, f64) -> ()
  return
}
