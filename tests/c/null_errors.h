/* The error that each function gives for a NULL object. This list owes nothing to the generator:
 * it has what ocl-icd 2.3.1 answers and, for the functions that ocl-icd does not export, what their
 * specifications say. A function that is missing here fails the sweep.
 */
#pragma once

static const struct {
    cl_int error;
    const char *functions;
} null_errors[] = {
    {CL_INVALID_PLATFORM,
     " clUnloadPlatformCompiler clCreateContext clCreateContextFromType clGetGLContextInfoKHR "},
    {CL_INVALID_DEVICE,
     " clGetDeviceInfo clCreateSubDevicesEXT clRetainDeviceEXT clReleaseDeviceEXT clCreateSubDevices "
     " clRetainDevice clReleaseDevice clGetDeviceAndHostTimer clGetHostTimer "},
    {CL_INVALID_CONTEXT,
     " clRetainContext clReleaseContext clGetContextInfo clCreateCommandQueue clCreateBuffer clCreateImage2D "
     " clCreateImage3D clGetSupportedImageFormats clCreateSampler clCreateProgramWithSource "
     " clCreateProgramWithBinary clCreateFromGLBuffer clCreateFromGLTexture2D clCreateFromGLTexture3D "
     " clCreateFromGLRenderbuffer clCreateUserEvent clCreateEventFromGLsyncKHR clCreateImage "
     " clCreateProgramWithBuiltInKernels clLinkProgram clCreateFromGLTexture clCreateFromEGLImageKHR "
     " clCreateEventFromEGLSyncKHR clCreateCommandQueueWithProperties clCreatePipe "
     " clCreateSamplerWithProperties clCreateProgramWithIL clSetDefaultDeviceCommandQueue "
     " clCreateBufferWithProperties clCreateImageWithProperties clSetContextDestructorCallback clSVMAlloc "
     " clSVMFree clCreateFromD3D10BufferKHR clCreateFromD3D10Texture2DKHR clCreateFromD3D10Texture3DKHR "
     " clCreateFromD3D11BufferKHR clCreateFromD3D11Texture2DKHR clCreateFromD3D11Texture3DKHR "
     " clCreateFromDX9MediaSurfaceKHR "},
    {CL_INVALID_COMMAND_QUEUE,
     " clRetainCommandQueue clReleaseCommandQueue clGetCommandQueueInfo clSetCommandQueueProperty clFlush "
     " clFinish clEnqueueReadBuffer clEnqueueWriteBuffer clEnqueueCopyBuffer clEnqueueReadImage "
     " clEnqueueWriteImage clEnqueueCopyImage clEnqueueCopyImageToBuffer clEnqueueCopyBufferToImage "
     " clEnqueueMapBuffer clEnqueueMapImage clEnqueueUnmapMemObject clEnqueueNDRangeKernel clEnqueueTask "
     " clEnqueueNativeKernel clEnqueueMarker clEnqueueWaitForEvents clEnqueueBarrier clEnqueueAcquireGLObjects "
     " clEnqueueReleaseGLObjects clEnqueueReadBufferRect clEnqueueWriteBufferRect clEnqueueCopyBufferRect "
     " clEnqueueFillBuffer clEnqueueFillImage clEnqueueMigrateMemObjects clEnqueueMarkerWithWaitList "
     " clEnqueueBarrierWithWaitList clEnqueueAcquireEGLObjectsKHR clEnqueueReleaseEGLObjectsKHR "
     " clEnqueueSVMFree clEnqueueSVMMemcpy clEnqueueSVMMemFill clEnqueueSVMMap clEnqueueSVMUnmap "
     " clEnqueueSVMMigrateMem clEnqueueAcquireD3D10ObjectsKHR clEnqueueReleaseD3D10ObjectsKHR "
     " clEnqueueAcquireD3D11ObjectsKHR clEnqueueReleaseD3D11ObjectsKHR clEnqueueAcquireDX9MediaSurfacesKHR "
     " clEnqueueReleaseDX9MediaSurfacesKHR clGetKernelSuggestedLocalWorkSize "},
    {CL_INVALID_MEM_OBJECT,
     " clRetainMemObject clReleaseMemObject clGetMemObjectInfo clGetImageInfo clGetGLObjectInfo "
     " clGetGLTextureInfo clCreateSubBuffer clSetMemObjectDestructorCallback clGetPipeInfo "},
    {CL_INVALID_SAMPLER,
     " clRetainSampler clReleaseSampler clGetSamplerInfo "},
    {CL_INVALID_PROGRAM,
     " clRetainProgram clReleaseProgram clBuildProgram clGetProgramInfo clGetProgramBuildInfo clCreateKernel "
     " clCreateKernelsInProgram clCompileProgram clSetProgramReleaseCallback clSetProgramSpecializationConstant "},
    {CL_INVALID_KERNEL,
     " clRetainKernel clReleaseKernel clSetKernelArg clGetKernelInfo clGetKernelWorkGroupInfo "
     " clGetKernelArgInfo clSetKernelArgSVMPointer clSetKernelExecInfo clGetKernelSubGroupInfoKHR clCloneKernel "
     " clGetKernelSubGroupInfo "},
    {CL_INVALID_EVENT,
     " clWaitForEvents clGetEventInfo clRetainEvent clReleaseEvent clGetEventProfilingInfo clSetEventCallback "
     " clSetUserEventStatus "},
};

static cl_int error_for_null(const char *function) {
    char word[99];
    snprintf(word, sizeof word, " %s ", function);
    for (size_t i = 0; i < LENGTH(null_errors); i++)
        if (strstr(null_errors[i].functions, word)) return null_errors[i].error;
    SAY("not listed: %s", function);
    return CL_SUCCESS;
}
