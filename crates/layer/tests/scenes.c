// Makes and runs a pipeline in each way that Vulkan has. Every scene prints 15 and 10, in hexadecimal.
// Modules and their code are always destroyed as early as Vulkan allows.
#include <pthread.h>
#include <stdbool.h>
#include <string.h>

#include "device.h"

static const VkSpecializationInfo FIVE = {1, &(VkSpecializationMapEntry){7, 4, 4}, 8, (uint32_t[]){99, 5}};
static const VkViewport VIEWPORT = {0, 0, 1, 1, 0, 1};
static const VkRect2D AREA = {{0, 0}, {1, 1}};

static VkPipelineShaderStageCreateInfo stage(Device *device, VkShaderStageFlagBits kind, const char *name) {
    VkPipelineShaderStageCreateInfo info = {
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, .stage = kind, .pName = "main", .pSpecializationInfo = &FIVE};
    VkShaderModuleCreateInfo code = read_code(name);
    CHECK(vkCreateShaderModule(device->handle, &code, NULL, &info.module));
    free((void *)code.pCode);
    return info;
}

static VkPipeline compute_pipeline(Device *device, VkPipelineShaderStageCreateInfo stage) {
    VkComputePipelineCreateInfo info = {VK_STRUCTURE_TYPE_COMPUTE_PIPELINE_CREATE_INFO, .stage = stage, .layout = device->layout};
    VkPipeline pipeline;
    CHECK(vkCreateComputePipelines(device->handle, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    vkDestroyShaderModule(device->handle, stage.module, NULL);
    return pipeline;
}

static void dispatch(Device *device, VkPipeline pipeline) {
    begin(device, VK_PIPELINE_BIND_POINT_COMPUTE);
    vkCmdBindPipeline(device->commands, VK_PIPELINE_BIND_POINT_COMPUTE, pipeline);
    vkCmdDispatch(device->commands, 1, 1, 1);
    finish(device);
    vkDestroyPipeline(device->handle, pipeline, NULL);
}

static void compute(Device *device) {
    // The next module is likely to get this one's handle.
    vkDestroyShaderModule(device->handle, stage(device, VK_SHADER_STAGE_VERTEX_BIT, "cover.vert.spv").module, NULL);
    dispatch(device, compute_pipeline(device, stage(device, VK_SHADER_STAGE_COMPUTE_BIT, "sum.comp.spv")));
}

static void inline_module(Device *device) {
    VkShaderModuleCreateInfo code = read_code("sum.comp.spv");
    VkDebugUtilsObjectNameInfoEXT name = {VK_STRUCTURE_TYPE_DEBUG_UTILS_OBJECT_NAME_INFO_EXT, &code, .pObjectName = "sum"};
    VkPipeline pipeline = compute_pipeline(device, (VkPipelineShaderStageCreateInfo){
        VK_STRUCTURE_TYPE_PIPELINE_SHADER_STAGE_CREATE_INFO, &name, .stage = VK_SHADER_STAGE_COMPUTE_BIT, .pName = "main",
        .pSpecializationInfo = &FIVE});
    free((void *)code.pCode);
    dispatch(device, pipeline);
}

static void draw(Device *device) {
    vkCmdBeginRendering(device->commands, &(VkRenderingInfo){VK_STRUCTURE_TYPE_RENDERING_INFO, .renderArea = AREA, .layerCount = 1});
    vkCmdDraw(device->commands, 3, 1, 0, 2);
    vkCmdEndRendering(device->commands);
    finish(device);
}

enum {
    INPUT = VK_GRAPHICS_PIPELINE_LIBRARY_VERTEX_INPUT_INTERFACE_BIT_EXT,
    VERTEX = VK_GRAPHICS_PIPELINE_LIBRARY_PRE_RASTERIZATION_SHADERS_BIT_EXT,
    FRAGMENT = VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_SHADER_BIT_EXT,
    OUTPUT = VK_GRAPHICS_PIPELINE_LIBRARY_FRAGMENT_OUTPUT_INTERFACE_BIT_EXT,
    WHOLE = INPUT | VERTEX | FRAGMENT | OUTPUT,
};

// A whole pipeline, or a library of some parts.
static VkPipeline graphics_pipeline(Device *device, uint32_t parts) {
    VkPipelineShaderStageCreateInfo stages[2];
    uint32_t count = 0;
    if (parts & FRAGMENT) stages[count++] = stage(device, VK_SHADER_STAGE_FRAGMENT_BIT, "cover.frag.spv");
    if (parts & VERTEX) stages[count++] = stage(device, VK_SHADER_STAGE_VERTEX_BIT, "cover.vert.spv");
    VkGraphicsPipelineLibraryCreateInfoEXT library = {VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_LIBRARY_CREATE_INFO_EXT, .flags = parts};
    VkPipelineRenderingCreateInfo rendering = {VK_STRUCTURE_TYPE_PIPELINE_RENDERING_CREATE_INFO, .pNext = parts == WHOLE ? NULL : &library};
    VkGraphicsPipelineCreateInfo info = {
        VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, &rendering, .layout = device->layout,
        .flags = parts == WHOLE ? 0 : VK_PIPELINE_CREATE_LIBRARY_BIT_KHR | VK_PIPELINE_CREATE_RETAIN_LINK_TIME_OPTIMIZATION_INFO_BIT_EXT,
        .stageCount = count, .pStages = count ? stages : NULL,
        .pVertexInputState = &(VkPipelineVertexInputStateCreateInfo){VK_STRUCTURE_TYPE_PIPELINE_VERTEX_INPUT_STATE_CREATE_INFO},
        .pInputAssemblyState = &(VkPipelineInputAssemblyStateCreateInfo){
            VK_STRUCTURE_TYPE_PIPELINE_INPUT_ASSEMBLY_STATE_CREATE_INFO, .topology = VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST},
        .pViewportState = &(VkPipelineViewportStateCreateInfo){
            VK_STRUCTURE_TYPE_PIPELINE_VIEWPORT_STATE_CREATE_INFO, NULL, 0, 1, &VIEWPORT, 1, &AREA},
        .pRasterizationState = &(VkPipelineRasterizationStateCreateInfo){
            VK_STRUCTURE_TYPE_PIPELINE_RASTERIZATION_STATE_CREATE_INFO, .lineWidth = 1},
        .pMultisampleState = &(VkPipelineMultisampleStateCreateInfo){
            VK_STRUCTURE_TYPE_PIPELINE_MULTISAMPLE_STATE_CREATE_INFO, .rasterizationSamples = VK_SAMPLE_COUNT_1_BIT},
        .pDepthStencilState = &(VkPipelineDepthStencilStateCreateInfo){VK_STRUCTURE_TYPE_PIPELINE_DEPTH_STENCIL_STATE_CREATE_INFO},
        .pColorBlendState = &(VkPipelineColorBlendStateCreateInfo){VK_STRUCTURE_TYPE_PIPELINE_COLOR_BLEND_STATE_CREATE_INFO}};
    VkPipeline pipeline;
    CHECK(vkCreateGraphicsPipelines(device->handle, VK_NULL_HANDLE, 1, &info, NULL, &pipeline));
    while (count--) vkDestroyShaderModule(device->handle, stages[count].module, NULL);
    return pipeline;
}

static void draw_with(Device *device, VkPipeline pipeline) {
    begin(device, VK_PIPELINE_BIND_POINT_GRAPHICS);
    vkCmdBindPipeline(device->commands, VK_PIPELINE_BIND_POINT_GRAPHICS, pipeline);
    draw(device);
    vkDestroyPipeline(device->handle, pipeline, NULL);
}

static void graphics(Device *device) { draw_with(device, graphics_pipeline(device, WHOLE)); }

// Links the libraries quickly, and then again with optimization.
static void draw_with_libraries(Device *device, uint32_t count, const uint32_t *parts) {
    VkPipeline libraries[4];
    for (uint32_t index = 0; index < count; index++) libraries[index] = graphics_pipeline(device, parts[index]);
    VkPipelineLibraryCreateInfoKHR list = {VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR, NULL, count, libraries};
    VkGraphicsPipelineCreateInfo infos[2] = {{VK_STRUCTURE_TYPE_GRAPHICS_PIPELINE_CREATE_INFO, &list, .layout = device->layout}};
    infos[1] = infos[0];
    infos[1].flags = VK_PIPELINE_CREATE_LINK_TIME_OPTIMIZATION_BIT_EXT;
    VkPipeline pipelines[2];
    CHECK(vkCreateGraphicsPipelines(device->handle, VK_NULL_HANDLE, 2, infos, NULL, pipelines));
    draw_with(device, pipelines[0]);
    draw_with(device, pipelines[1]);
    while (count--) vkDestroyPipeline(device->handle, libraries[count], NULL);
}

static void libraries(Device *device) { draw_with_libraries(device, 4, (uint32_t[]){INPUT, VERTEX, FRAGMENT, OUTPUT}); }

static void joint_library(Device *device) { draw_with_libraries(device, 2, (uint32_t[]){VERTEX | FRAGMENT, INPUT | OUTPUT}); }

static VkShaderCreateInfoEXT object(Device *device, VkShaderStageFlagBits kind, const char *name, VkShaderCreateFlagsEXT flags) {
    VkShaderModuleCreateInfo code = read_code(name);
    return (VkShaderCreateInfoEXT){
        VK_STRUCTURE_TYPE_SHADER_CREATE_INFO_EXT, .flags = flags, .stage = kind,
        .nextStage = kind == VK_SHADER_STAGE_VERTEX_BIT ? VK_SHADER_STAGE_FRAGMENT_BIT : 0,
        .codeType = VK_SHADER_CODE_TYPE_SPIRV_EXT, .codeSize = code.codeSize, .pCode = code.pCode, .pName = "main",
        .setLayoutCount = 1, .pSetLayouts = &device->set_layout, .pSpecializationInfo = &FIVE};
}

static void set_state(Device *device) {
    VkCommandBuffer commands = device->commands;
    vkCmdSetViewportWithCount(commands, 1, &VIEWPORT);
    vkCmdSetScissorWithCount(commands, 1, &AREA);
    vkCmdSetRasterizerDiscardEnable(commands, false);
    vkCmdSetPrimitiveTopology(commands, VK_PRIMITIVE_TOPOLOGY_TRIANGLE_LIST);
    vkCmdSetPrimitiveRestartEnable(commands, false);
    vkCmdSetCullMode(commands, VK_CULL_MODE_NONE);
    vkCmdSetFrontFace(commands, VK_FRONT_FACE_CLOCKWISE);
    vkCmdSetDepthTestEnable(commands, false);
    vkCmdSetDepthWriteEnable(commands, false);
    vkCmdSetDepthBiasEnable(commands, false);
    vkCmdSetStencilTestEnable(commands, false);
    CALL(device, vkCmdSetVertexInputEXT)(commands, 0, NULL, 0, NULL);
    CALL(device, vkCmdSetPolygonModeEXT)(commands, VK_POLYGON_MODE_FILL);
    CALL(device, vkCmdSetRasterizationSamplesEXT)(commands, VK_SAMPLE_COUNT_1_BIT);
    CALL(device, vkCmdSetSampleMaskEXT)(commands, VK_SAMPLE_COUNT_1_BIT, &(VkSampleMask){1});
    CALL(device, vkCmdSetAlphaToCoverageEnableEXT)(commands, false);
}

static void draw_with_objects(Device *device, VkShaderCreateFlagsEXT flags) {
    VkShaderStageFlagBits stages[2] = {VK_SHADER_STAGE_VERTEX_BIT, VK_SHADER_STAGE_FRAGMENT_BIT};
    VkShaderCreateInfoEXT infos[2] = {object(device, stages[0], "cover.vert.spv", flags), object(device, stages[1], "cover.frag.spv", flags)};
    VkShaderEXT shaders[2];
    CHECK(CALL(device, vkCreateShadersEXT)(device->handle, 2, infos, NULL, shaders));
    for (int index = 0; index < 2; index++) free((void *)infos[index].pCode);
    begin(device, VK_PIPELINE_BIND_POINT_GRAPHICS);
    CALL(device, vkCmdBindShadersEXT)(device->commands, 2, stages, shaders);
    set_state(device);
    draw(device);
    for (int index = 0; index < 2; index++) CALL(device, vkDestroyShaderEXT)(device->handle, shaders[index], NULL);
}

static void objects(Device *device) { draw_with_objects(device, 0); }

static void linked_objects(Device *device) { draw_with_objects(device, VK_SHADER_CREATE_LINK_STAGE_BIT_EXT); }

// Makes a compute object, and runs another that is made from the first one's binary.
static void dispatch_binary(Device *device, const char *name) {
    VkShaderCreateInfoEXT info = object(device, VK_SHADER_STAGE_COMPUTE_BIT, name, 0);
    VkShaderEXT first, second;
    CHECK(CALL(device, vkCreateShadersEXT)(device->handle, 1, &info, NULL, &first));
    free((void *)info.pCode);
    CHECK(CALL(device, vkGetShaderBinaryDataEXT)(device->handle, first, &info.codeSize, NULL));
    void *binary = malloc(info.codeSize);
    CHECK(CALL(device, vkGetShaderBinaryDataEXT)(device->handle, first, &info.codeSize, binary));
    info.codeType = VK_SHADER_CODE_TYPE_BINARY_EXT;
    info.pCode = binary;
    CHECK(CALL(device, vkCreateShadersEXT)(device->handle, 1, &info, NULL, &second));
    free(binary);
    begin(device, VK_PIPELINE_BIND_POINT_COMPUTE);
    CALL(device, vkCmdBindShadersEXT)(device->commands, 1, &info.stage, &second);
    vkCmdDispatch(device->commands, 1, 1, 1);
    finish(device);
    CALL(device, vkDestroyShaderEXT)(device->handle, first, NULL);
    CALL(device, vkDestroyShaderEXT)(device->handle, second, NULL);
}

static void binary_object(Device *device) { dispatch_binary(device, "sum.comp.spv"); }

static void invalid_object(Device *device) { dispatch_binary(device, "invalid.spv"); }

// A pipeline of one general shader, after those of the library if there is one. Otherwise it is a library itself.
static VkPipeline ray_pipeline(Device *device, VkPipelineShaderStageCreateInfo stage, const VkPipeline *library, bool defer) {
    VkRayTracingShaderGroupCreateInfoKHR group = {
        VK_STRUCTURE_TYPE_RAY_TRACING_SHADER_GROUP_CREATE_INFO_KHR, NULL, VK_RAY_TRACING_SHADER_GROUP_TYPE_GENERAL_KHR,
        0, VK_SHADER_UNUSED_KHR, VK_SHADER_UNUSED_KHR, VK_SHADER_UNUSED_KHR, NULL};
    VkPipelineLibraryCreateInfoKHR list = {VK_STRUCTURE_TYPE_PIPELINE_LIBRARY_CREATE_INFO_KHR, NULL, 1, library};
    VkRayTracingPipelineInterfaceCreateInfoKHR interface = {VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_INTERFACE_CREATE_INFO_KHR, NULL, 4, 0};
    VkRayTracingPipelineCreateInfoKHR info = {
        VK_STRUCTURE_TYPE_RAY_TRACING_PIPELINE_CREATE_INFO_KHR, .flags = library ? 0 : VK_PIPELINE_CREATE_LIBRARY_BIT_KHR,
        .stageCount = 1, .pStages = &stage, .groupCount = 1, .pGroups = &group, .maxPipelineRayRecursionDepth = 1,
        .pLibraryInfo = library ? &list : NULL, .pLibraryInterface = &interface, .layout = device->layout};
    VkDeferredOperationKHR operation;
    VkPipeline pipeline;
    CHECK(CALL(device, vkCreateDeferredOperationKHR)(device->handle, NULL, &operation));
    VkResult result = CALL(device, vkCreateRayTracingPipelinesKHR)(
        device->handle, defer ? operation : VK_NULL_HANDLE, VK_NULL_HANDLE, 1, &info, NULL, &pipeline);
    REQUIRE(result >= 0);
    if (result == VK_OPERATION_DEFERRED_KHR) CHECK(CALL(device, vkDeferredOperationJoinKHR)(device->handle, operation));
    CHECK(CALL(device, vkGetDeferredOperationResultKHR)(device->handle, operation));
    CALL(device, vkDestroyDeferredOperationKHR)(device->handle, operation, NULL);
    vkDestroyShaderModule(device->handle, stage.module, NULL);
    return pipeline;
}

static void trace(Device *device, bool defer) {
    enum { RECORD = 256, HANDLE = 32 };
    VkPipeline library = ray_pipeline(device, stage(device, VK_SHADER_STAGE_CALLABLE_BIT_KHR, "triple.rcall.spv"), NULL, defer);
    VkPipeline pipeline = ray_pipeline(device, stage(device, VK_SHADER_STAGE_RAYGEN_BIT_KHR, "launch.rgen.spv"), &library, defer);
    VkBufferDeviceAddressInfo buffer = {VK_STRUCTURE_TYPE_BUFFER_DEVICE_ADDRESS_INFO, .buffer = device->buffer};
    VkStridedDeviceAddressRegionKHR regions[2], none = {0};
    for (uint32_t group = 0; group < 2; group++) {
        size_t offset = (group + 1) * RECORD;
        CHECK(CALL(device, vkGetRayTracingShaderGroupHandlesKHR)(device->handle, pipeline, group, 1, HANDLE, (char *)device->words + offset));
        regions[group] = (VkStridedDeviceAddressRegionKHR){vkGetBufferDeviceAddress(device->handle, &buffer) + offset, HANDLE, HANDLE};
    }
    begin(device, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR);
    vkCmdBindPipeline(device->commands, VK_PIPELINE_BIND_POINT_RAY_TRACING_KHR, pipeline);
    CALL(device, vkCmdTraceRaysKHR)(device->commands, &regions[0], &none, &none, &regions[1], 1, 1, 1);
    finish(device);
    vkDestroyPipeline(device->handle, pipeline, NULL);
    vkDestroyPipeline(device->handle, library, NULL);
}

static void rays(Device *device) { trace(device, false); }

static void deferred_rays(Device *device) { trace(device, true); }

typedef struct {
    Device *device;
    VkPipeline pipelines[2];
} Work;

static void *make_pipelines(void *pointer) {
    Work *work = pointer;
    work->pipelines[0] = compute_pipeline(work->device, stage(work->device, VK_SHADER_STAGE_COMPUTE_BIT, "sum.comp.spv"));
    work->pipelines[1] = graphics_pipeline(work->device, WHOLE);
    return NULL;
}

// Eight threads share two devices.
static void threads(Device *device) {
    enum { THREADS = 8 };
    Device other = open_device();
    pthread_t workers[THREADS];
    Work work[THREADS];
    for (int index = 0; index < THREADS; index++) {
        work[index].device = index % 2 ? device : &other;
        REQUIRE(pthread_create(&workers[index], NULL, make_pipelines, &work[index]) == 0);
    }
    for (int index = 0; index < THREADS; index++) {
        REQUIRE(pthread_join(workers[index], NULL) == 0);
        dispatch(work[index].device, work[index].pipelines[0]);
        draw_with(work[index].device, work[index].pipelines[1]);
    }
    close_device(&other);
}

int main(int count, char **arguments) {
#define SCENE(name) {#name, name}
    const struct {
        const char *name;
        void (*run)(Device *);
    } scenes[] = {SCENE(compute),       SCENE(inline_module),  SCENE(graphics), SCENE(libraries),
                  SCENE(joint_library), SCENE(linked_objects), SCENE(objects),  SCENE(binary_object),
                  SCENE(deferred_rays), SCENE(invalid_object), SCENE(rays),     SCENE(threads)};
    // Each scene has an instance of its own, so the loader closes the layer between them.
    for (int argument = 1; argument < count; argument++) {
        size_t index = 0;
        while (strcmp(scenes[index].name, arguments[argument]) != 0) REQUIRE(++index < sizeof scenes / sizeof *scenes);
        open_instance();
        Device device = open_device();
        scenes[index].run(&device);
        close_device(&device);
        close_instance();
    }
    return 0;
}
