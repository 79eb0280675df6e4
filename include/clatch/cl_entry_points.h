/* The one list of OpenCL entry points. It yields the members of clatch_cl_api, in this order, so
 * new ones go at the end. CORE gets a name and its group; EXTENSION also gets the pointer type. */
#ifndef CLATCH_CL_ENTRY_POINTS_H
#define CLATCH_CL_ENTRY_POINTS_H

#define CLATCH_CL_ENTRY_POINTS(CORE, EXTENSION)                                              \
    CORE(clGetPlatformInfo, CLATCH_CL_GROUP_REQUIRED)                                        \
    CORE(clGetDeviceIDs, CLATCH_CL_GROUP_REQUIRED)                                           \
    CORE(clGetDeviceInfo, CLATCH_CL_GROUP_REQUIRED)                                          \
    CORE(clGetExtensionFunctionAddressForPlatform, CLATCH_CL_GROUP_REQUIRED)                 \
    CORE(clCreateContext, CLATCH_CL_GROUP_REQUIRED)                                          \
    CORE(clCreateContextFromType, CLATCH_CL_GROUP_REQUIRED)                                  \
    CORE(clRetainContext, CLATCH_CL_GROUP_REQUIRED)                                          \
    CORE(clReleaseContext, CLATCH_CL_GROUP_REQUIRED)                                         \
    CORE(clGetContextInfo, CLATCH_CL_GROUP_REQUIRED)                                         \
    CORE(clCreateCommandQueue, CLATCH_CL_GROUP_REQUIRED)                                     \
    CORE(clRetainCommandQueue, CLATCH_CL_GROUP_REQUIRED)                                     \
    CORE(clReleaseCommandQueue, CLATCH_CL_GROUP_REQUIRED)                                    \
    CORE(clGetCommandQueueInfo, CLATCH_CL_GROUP_REQUIRED)                                    \
    CORE(clFlush, CLATCH_CL_GROUP_REQUIRED)                                                  \
    CORE(clFinish, CLATCH_CL_GROUP_REQUIRED)                                                 \
    CORE(clCreateBuffer, CLATCH_CL_GROUP_REQUIRED)                                           \
    CORE(clCreateSubBuffer, CLATCH_CL_GROUP_REQUIRED)                                        \
    CORE(clRetainMemObject, CLATCH_CL_GROUP_REQUIRED)                                        \
    CORE(clReleaseMemObject, CLATCH_CL_GROUP_REQUIRED)                                       \
    CORE(clGetMemObjectInfo, CLATCH_CL_GROUP_REQUIRED)                                       \
    CORE(clSetMemObjectDestructorCallback, CLATCH_CL_GROUP_REQUIRED)                         \
    CORE(clCreateProgramWithSource, CLATCH_CL_GROUP_REQUIRED)                                \
    CORE(clCreateProgramWithBinary, CLATCH_CL_GROUP_REQUIRED)                                \
    CORE(clRetainProgram, CLATCH_CL_GROUP_REQUIRED)                                          \
    CORE(clReleaseProgram, CLATCH_CL_GROUP_REQUIRED)                                         \
    CORE(clBuildProgram, CLATCH_CL_GROUP_REQUIRED)                                           \
    CORE(clGetProgramInfo, CLATCH_CL_GROUP_REQUIRED)                                         \
    CORE(clGetProgramBuildInfo, CLATCH_CL_GROUP_REQUIRED)                                    \
    CORE(clCreateKernel, CLATCH_CL_GROUP_REQUIRED)                                           \
    CORE(clCreateKernelsInProgram, CLATCH_CL_GROUP_REQUIRED)                                 \
    CORE(clRetainKernel, CLATCH_CL_GROUP_REQUIRED)                                           \
    CORE(clReleaseKernel, CLATCH_CL_GROUP_REQUIRED)                                          \
    CORE(clSetKernelArg, CLATCH_CL_GROUP_REQUIRED)                                           \
    CORE(clGetKernelInfo, CLATCH_CL_GROUP_REQUIRED)                                          \
    CORE(clGetKernelWorkGroupInfo, CLATCH_CL_GROUP_REQUIRED)                                 \
    CORE(clWaitForEvents, CLATCH_CL_GROUP_REQUIRED)                                          \
    CORE(clGetEventInfo, CLATCH_CL_GROUP_REQUIRED)                                           \
    CORE(clRetainEvent, CLATCH_CL_GROUP_REQUIRED)                                            \
    CORE(clReleaseEvent, CLATCH_CL_GROUP_REQUIRED)                                           \
    CORE(clGetEventProfilingInfo, CLATCH_CL_GROUP_REQUIRED)                                  \
    CORE(clSetEventCallback, CLATCH_CL_GROUP_REQUIRED)                                       \
    CORE(clCreateUserEvent, CLATCH_CL_GROUP_REQUIRED)                                        \
    CORE(clSetUserEventStatus, CLATCH_CL_GROUP_REQUIRED)                                     \
    CORE(clEnqueueReadBuffer, CLATCH_CL_GROUP_REQUIRED)                                      \
    CORE(clEnqueueReadBufferRect, CLATCH_CL_GROUP_REQUIRED)                                  \
    CORE(clEnqueueWriteBuffer, CLATCH_CL_GROUP_REQUIRED)                                     \
    CORE(clEnqueueWriteBufferRect, CLATCH_CL_GROUP_REQUIRED)                                 \
    CORE(clEnqueueCopyBuffer, CLATCH_CL_GROUP_REQUIRED)                                      \
    CORE(clEnqueueCopyBufferRect, CLATCH_CL_GROUP_REQUIRED)                                  \
    CORE(clEnqueueFillBuffer, CLATCH_CL_GROUP_REQUIRED)                                      \
    CORE(clEnqueueMapBuffer, CLATCH_CL_GROUP_REQUIRED)                                       \
    CORE(clEnqueueUnmapMemObject, CLATCH_CL_GROUP_REQUIRED)                                  \
    CORE(clEnqueueNDRangeKernel, CLATCH_CL_GROUP_REQUIRED)                                   \
    CORE(clEnqueueMarkerWithWaitList, CLATCH_CL_GROUP_REQUIRED)                              \
    CORE(clEnqueueBarrierWithWaitList, CLATCH_CL_GROUP_REQUIRED)                             \
    CORE(clCreateImage, CLATCH_CL_GROUP_IMAGES)                                              \
    CORE(clGetSupportedImageFormats, CLATCH_CL_GROUP_IMAGES)                                 \
    CORE(clGetImageInfo, CLATCH_CL_GROUP_IMAGES)                                             \
    CORE(clCreateSampler, CLATCH_CL_GROUP_IMAGES)                                            \
    CORE(clRetainSampler, CLATCH_CL_GROUP_IMAGES)                                            \
    CORE(clReleaseSampler, CLATCH_CL_GROUP_IMAGES)                                           \
    CORE(clGetSamplerInfo, CLATCH_CL_GROUP_IMAGES)                                           \
    CORE(clEnqueueReadImage, CLATCH_CL_GROUP_IMAGES)                                         \
    CORE(clEnqueueWriteImage, CLATCH_CL_GROUP_IMAGES)                                        \
    CORE(clEnqueueCopyImage, CLATCH_CL_GROUP_IMAGES)                                         \
    CORE(clEnqueueFillImage, CLATCH_CL_GROUP_IMAGES)                                         \
    CORE(clEnqueueCopyImageToBuffer, CLATCH_CL_GROUP_IMAGES)                                 \
    CORE(clEnqueueCopyBufferToImage, CLATCH_CL_GROUP_IMAGES)                                 \
    CORE(clEnqueueMapImage, CLATCH_CL_GROUP_IMAGES)                                          \
    CORE(clCreateSubDevices, CLATCH_CL_GROUP_SUB_DEVICES)                                    \
    CORE(clRetainDevice, CLATCH_CL_GROUP_SUB_DEVICES)                                        \
    CORE(clReleaseDevice, CLATCH_CL_GROUP_SUB_DEVICES)                                       \
    CORE(clCompileProgram, CLATCH_CL_GROUP_LINKER)                                           \
    CORE(clLinkProgram, CLATCH_CL_GROUP_LINKER)                                              \
    CORE(clUnloadPlatformCompiler, CLATCH_CL_GROUP_LINKER)                                   \
    CORE(clGetKernelArgInfo, CLATCH_CL_GROUP_LINKER)                                         \
    CORE(clEnqueueMigrateMemObjects, CLATCH_CL_GROUP_MIGRATION)                              \
    CORE(clEnqueueTask, CLATCH_CL_GROUP_TASKS)                                               \
    CORE(clEnqueueNativeKernel, CLATCH_CL_GROUP_TASKS)                                       \
    CORE(clCreateProgramWithBuiltInKernels, CLATCH_CL_GROUP_TASKS)                           \
    CORE(clCreateCommandQueueWithProperties, CLATCH_CL_GROUP_2_0)                            \
    CORE(clCreateSamplerWithProperties, CLATCH_CL_GROUP_2_0)                                 \
    CORE(clSVMAlloc, CLATCH_CL_GROUP_SVM)                                                    \
    CORE(clSVMFree, CLATCH_CL_GROUP_SVM)                                                     \
    CORE(clEnqueueSVMFree, CLATCH_CL_GROUP_SVM)                                              \
    CORE(clEnqueueSVMMemcpy, CLATCH_CL_GROUP_SVM)                                            \
    CORE(clEnqueueSVMMemFill, CLATCH_CL_GROUP_SVM)                                           \
    CORE(clEnqueueSVMMap, CLATCH_CL_GROUP_SVM)                                               \
    CORE(clEnqueueSVMUnmap, CLATCH_CL_GROUP_SVM)                                             \
    CORE(clSetKernelArgSVMPointer, CLATCH_CL_GROUP_SVM)                                      \
    CORE(clSetKernelExecInfo, CLATCH_CL_GROUP_SVM)                                           \
    CORE(clCreatePipe, CLATCH_CL_GROUP_PIPES)                                                \
    CORE(clGetPipeInfo, CLATCH_CL_GROUP_PIPES)                                               \
    CORE(clCloneKernel, CLATCH_CL_GROUP_2_1)                                                 \
    CORE(clEnqueueSVMMigrateMem, CLATCH_CL_GROUP_2_1)                                        \
    CORE(clGetDeviceAndHostTimer, CLATCH_CL_GROUP_2_1)                                       \
    CORE(clGetHostTimer, CLATCH_CL_GROUP_2_1)                                                \
    CORE(clSetDefaultDeviceCommandQueue, CLATCH_CL_GROUP_2_1)                                \
    CORE(clCreateProgramWithIL, CLATCH_CL_GROUP_IL)                                          \
    CORE(clGetKernelSubGroupInfo, CLATCH_CL_GROUP_SUB_GROUPS)                                \
    CORE(clSetProgramSpecializationConstant, CLATCH_CL_GROUP_2_2)                            \
    CORE(clSetProgramReleaseCallback, CLATCH_CL_GROUP_2_2)                                   \
    CORE(clCreateBufferWithProperties, CLATCH_CL_GROUP_3_0)                                  \
    CORE(clCreateImageWithProperties, CLATCH_CL_GROUP_3_0)                                   \
    CORE(clSetContextDestructorCallback, CLATCH_CL_GROUP_3_0)                                \
    EXTENSION(clCreateProgramWithILKHR, CLATCH_CL_GROUP_KHR_IL, clCreateProgramWithILKHR_fn) \
    EXTENSION(clGetKernelSubGroupInfoKHR, CLATCH_CL_GROUP_KHR_SUB_GROUPS,                    \
              CLATCH_CL_TYPE_OF(clGetKernelSubGroupInfo))                                    \
    EXTENSION(clHostMemAllocINTEL, CLATCH_CL_GROUP_INTEL_USM, clHostMemAllocINTEL_fn)        \
    EXTENSION(clDeviceMemAllocINTEL, CLATCH_CL_GROUP_INTEL_USM, clDeviceMemAllocINTEL_fn)    \
    EXTENSION(clSharedMemAllocINTEL, CLATCH_CL_GROUP_INTEL_USM, clSharedMemAllocINTEL_fn)    \
    EXTENSION(clMemFreeINTEL, CLATCH_CL_GROUP_INTEL_USM, clMemFreeINTEL_fn)                  \
    EXTENSION(clMemBlockingFreeINTEL, CLATCH_CL_GROUP_INTEL_USM, clMemBlockingFreeINTEL_fn)  \
    EXTENSION(clGetMemAllocInfoINTEL, CLATCH_CL_GROUP_INTEL_USM, clGetMemAllocInfoINTEL_fn)  \
    EXTENSION(clSetKernelArgMemPointerINTEL, CLATCH_CL_GROUP_INTEL_USM,                      \
              clSetKernelArgMemPointerINTEL_fn)                                              \
    EXTENSION(clEnqueueMemFillINTEL, CLATCH_CL_GROUP_INTEL_USM, clEnqueueMemFillINTEL_fn)    \
    EXTENSION(clEnqueueMemcpyINTEL, CLATCH_CL_GROUP_INTEL_USM, clEnqueueMemcpyINTEL_fn)

#endif
