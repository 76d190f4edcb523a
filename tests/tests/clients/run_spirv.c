/* Runs the kernel argv[2] of the SPIR-V file argv[1] on eight numbers, and prints them. */
int main(int argc, char **argv) {
    static char spirv[1 << 16];
    FILE *file = fopen(argv[1], "rb");
    REQUIRE(file);
    size_t length = fread(spirv, 1, sizeof spirv, file);

    cl_device_id device = first_device(platform_at(0));
    cl_context context = context_on(platform_at(0));
    cl_program program = clCreateProgramWithIL(context, spirv, length, NULL);
    REQUIRE(program && clBuildProgram(program, 1, &device, "", NULL, NULL) == CL_SUCCESS);
    cl_kernel kernel = clCreateKernel(program, argv[2], NULL);

    cl_int numbers[8];
    size_t count = LENGTH(numbers);
    cl_mem buffer = clCreateBuffer(context, CL_MEM_WRITE_ONLY, sizeof numbers, NULL, NULL);
    cl_command_queue queue = clCreateCommandQueueWithProperties(context, device, NULL, NULL);
    REQUIRE(clSetKernelArg(kernel, 0, sizeof buffer, &buffer) == CL_SUCCESS);
    REQUIRE(clEnqueueNDRangeKernel(queue, kernel, 1, NULL, &count, NULL, 0, NULL, NULL) == CL_SUCCESS);
    REQUIRE(clEnqueueReadBuffer(queue, buffer, CL_TRUE, 0, sizeof numbers, numbers, 0, NULL, NULL) == CL_SUCCESS);
    for (size_t i = 0; i < count; i++) printf(i ? " %d" : "%d", numbers[i]);
    SAY("");
}
