#include "device.h"

static VkInstance instance;
static VkDebugUtilsMessengerEXT messenger;

static VKAPI_ATTR VkBool32 VKAPI_CALL complain(VkDebugUtilsMessageSeverityFlagBitsEXT severity,
                                               VkDebugUtilsMessageTypeFlagsEXT type,
                                               const VkDebugUtilsMessengerCallbackDataEXT *data, void *user) {
    (void)severity, (void)type, (void)user;
    fprintf(stderr, "validation: %s\n", data->pMessage);
    _Exit(1);
}

void open_instance(void) {
    VkApplicationInfo application = {VK_STRUCTURE_TYPE_APPLICATION_INFO, .apiVersion = VK_API_VERSION_1_4};
    VkInstanceCreateInfo info = {
        VK_STRUCTURE_TYPE_INSTANCE_CREATE_INFO, .pApplicationInfo = &application,
        .enabledLayerCount = 1, .ppEnabledLayerNames = (const char *[]){"VK_LAYER_KHRONOS_validation"},
        .enabledExtensionCount = 1, .ppEnabledExtensionNames = (const char *[]){"VK_EXT_debug_utils"}};
    CHECK(vkCreateInstance(&info, NULL, &instance));
    VkDebugUtilsMessengerCreateInfoEXT errors = {
        VK_STRUCTURE_TYPE_DEBUG_UTILS_MESSENGER_CREATE_INFO_EXT, .pfnUserCallback = complain,
        .messageSeverity = VK_DEBUG_UTILS_MESSAGE_SEVERITY_ERROR_BIT_EXT,
        .messageType = VK_DEBUG_UTILS_MESSAGE_TYPE_VALIDATION_BIT_EXT};
    PFN_vkVoidFunction create = vkGetInstanceProcAddr(instance, "vkCreateDebugUtilsMessengerEXT");
    CHECK(((PFN_vkCreateDebugUtilsMessengerEXT)create)(instance, &errors, NULL, &messenger));
}

void close_instance(void) {
    PFN_vkVoidFunction destroy = vkGetInstanceProcAddr(instance, "vkDestroyDebugUtilsMessengerEXT");
    ((PFN_vkDestroyDebugUtilsMessengerEXT)destroy)(instance, messenger, NULL);
    vkDestroyInstance(instance, NULL);
}

VkPhysicalDevice physical_device(void) {
    VkPhysicalDevice first;
    uint32_t count = 1;
    REQUIRE(vkEnumeratePhysicalDevices(instance, &count, &first) >= 0 && count == 1);
    return first;
}

static VkDevice create_device(void) {
    const char *extensions[] = {
        "VK_KHR_pipeline_library",       "VK_EXT_graphics_pipeline_library", "VK_EXT_shader_object",
        "VK_KHR_acceleration_structure", "VK_KHR_deferred_host_operations",  "VK_KHR_ray_tracing_pipeline"};
    VkPhysicalDeviceGraphicsPipelineLibraryFeaturesEXT libraries = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_GRAPHICS_PIPELINE_LIBRARY_FEATURES_EXT, .graphicsPipelineLibrary = 1};
    VkPhysicalDeviceShaderObjectFeaturesEXT objects = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_SHADER_OBJECT_FEATURES_EXT, &libraries, .shaderObject = 1};
    VkPhysicalDeviceRayTracingPipelineFeaturesKHR rays = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_RAY_TRACING_PIPELINE_FEATURES_KHR, &objects, .rayTracingPipeline = 1};
    VkPhysicalDeviceVulkan12Features two = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_2_FEATURES, &rays, .bufferDeviceAddress = 1};
    VkPhysicalDeviceVulkan13Features three = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_3_FEATURES, &two, .dynamicRendering = 1};
    VkPhysicalDeviceVulkan14Features four = {
        VK_STRUCTURE_TYPE_PHYSICAL_DEVICE_VULKAN_1_4_FEATURES, &three, .maintenance5 = 1, .pushDescriptor = 1};
    VkDeviceQueueCreateInfo queue = {
        VK_STRUCTURE_TYPE_DEVICE_QUEUE_CREATE_INFO, .queueCount = 1, .pQueuePriorities = &(float){1}};
    VkDeviceCreateInfo info = {
        VK_STRUCTURE_TYPE_DEVICE_CREATE_INFO, &four, .queueCreateInfoCount = 1, .pQueueCreateInfos = &queue,
        .enabledExtensionCount = sizeof extensions / sizeof *extensions, .ppEnabledExtensionNames = extensions,
        .pEnabledFeatures = &(VkPhysicalDeviceFeatures){.vertexPipelineStoresAndAtomics = 1, .fragmentStoresAndAtomics = 1}};
    VkDevice device;
    CHECK(vkCreateDevice(physical_device(), &info, NULL, &device));
    return device;
}

static void create_buffer(Device *device) {
    VkBufferCreateInfo info = {
        VK_STRUCTURE_TYPE_BUFFER_CREATE_INFO, .size = BUFFER_SIZE,
        .usage = VK_BUFFER_USAGE_STORAGE_BUFFER_BIT | VK_BUFFER_USAGE_SHADER_DEVICE_ADDRESS_BIT |
                 VK_BUFFER_USAGE_SHADER_BINDING_TABLE_BIT_KHR};
    CHECK(vkCreateBuffer(device->handle, &info, NULL, &device->buffer));
    VkMemoryRequirements needs;
    vkGetBufferMemoryRequirements(device->handle, device->buffer, &needs);
    VkMemoryAllocateFlagsInfo flags = {
        VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_FLAGS_INFO, .flags = VK_MEMORY_ALLOCATE_DEVICE_ADDRESS_BIT};
    // Lavapipe has one type of memory, which the host can see.
    VkMemoryAllocateInfo memory = {VK_STRUCTURE_TYPE_MEMORY_ALLOCATE_INFO, &flags, .allocationSize = needs.size};
    CHECK(vkAllocateMemory(device->handle, &memory, NULL, &device->memory));
    CHECK(vkBindBufferMemory(device->handle, device->buffer, device->memory, 0));
    CHECK(vkMapMemory(device->handle, device->memory, 0, VK_WHOLE_SIZE, 0, (void **)&device->words));
}

Device open_device(void) {
    Device device = {.handle = create_device()};
    vkGetDeviceQueue(device.handle, 0, 0, &device.queue);
    create_buffer(&device);
    VkDescriptorSetLayoutBinding binding = {0, VK_DESCRIPTOR_TYPE_STORAGE_BUFFER, 1, VK_SHADER_STAGE_ALL, NULL};
    VkDescriptorSetLayoutCreateInfo set = {
        VK_STRUCTURE_TYPE_DESCRIPTOR_SET_LAYOUT_CREATE_INFO, .bindingCount = 1, .pBindings = &binding,
        .flags = VK_DESCRIPTOR_SET_LAYOUT_CREATE_PUSH_DESCRIPTOR_BIT};
    CHECK(vkCreateDescriptorSetLayout(device.handle, &set, NULL, &device.set_layout));
    VkPipelineLayoutCreateInfo layout = {
        VK_STRUCTURE_TYPE_PIPELINE_LAYOUT_CREATE_INFO, .setLayoutCount = 1, .pSetLayouts = &device.set_layout};
    CHECK(vkCreatePipelineLayout(device.handle, &layout, NULL, &device.layout));
    VkCommandPoolCreateInfo pool = {
        VK_STRUCTURE_TYPE_COMMAND_POOL_CREATE_INFO, .flags = VK_COMMAND_POOL_CREATE_RESET_COMMAND_BUFFER_BIT};
    CHECK(vkCreateCommandPool(device.handle, &pool, NULL, &device.pool));
    VkCommandBufferAllocateInfo commands = {
        VK_STRUCTURE_TYPE_COMMAND_BUFFER_ALLOCATE_INFO, .commandPool = device.pool, .commandBufferCount = 1};
    CHECK(vkAllocateCommandBuffers(device.handle, &commands, &device.commands));
    return device;
}

// Validation then reports any object that is left, such as a module of the layer's.
void close_device(Device *device) {
    vkDestroyCommandPool(device->handle, device->pool, NULL);
    vkDestroyPipelineLayout(device->handle, device->layout, NULL);
    vkDestroyDescriptorSetLayout(device->handle, device->set_layout, NULL);
    vkDestroyBuffer(device->handle, device->buffer, NULL);
    vkFreeMemory(device->handle, device->memory, NULL);
    vkDestroyDevice(device->handle, NULL);
}

void begin(Device *device, VkPipelineBindPoint point) {
    device->words[0] = device->words[1] = 0;
    CHECK(vkBeginCommandBuffer(device->commands, &(VkCommandBufferBeginInfo){VK_STRUCTURE_TYPE_COMMAND_BUFFER_BEGIN_INFO}));
    VkWriteDescriptorSet write = {
        VK_STRUCTURE_TYPE_WRITE_DESCRIPTOR_SET, .descriptorCount = 1, .descriptorType = VK_DESCRIPTOR_TYPE_STORAGE_BUFFER,
        .pBufferInfo = &(VkDescriptorBufferInfo){device->buffer, 0, VK_WHOLE_SIZE}};
    vkCmdPushDescriptorSet(device->commands, point, device->layout, 0, 1, &write);
}

void finish(Device *device) {
    VkMemoryBarrier to_host = {VK_STRUCTURE_TYPE_MEMORY_BARRIER, NULL, VK_ACCESS_SHADER_WRITE_BIT, VK_ACCESS_HOST_READ_BIT};
    vkCmdPipelineBarrier(device->commands, VK_PIPELINE_STAGE_ALL_COMMANDS_BIT, VK_PIPELINE_STAGE_HOST_BIT, 0, 1, &to_host,
                         0, NULL, 0, NULL);
    CHECK(vkEndCommandBuffer(device->commands));
    VkSubmitInfo submit = {VK_STRUCTURE_TYPE_SUBMIT_INFO, .commandBufferCount = 1, .pCommandBuffers = &device->commands};
    CHECK(vkQueueSubmit(device->queue, 1, &submit, VK_NULL_HANDLE));
    CHECK(vkQueueWaitIdle(device->queue));
    printf("%08x %08x\n", device->words[0], device->words[1]);
}

VkShaderModuleCreateInfo read_code(const char *name) {
    enum { MOST_BYTES = 1 << 16 };
    FILE *file = fopen(name, "rb");
    uint32_t *words = malloc(MOST_BYTES);
    REQUIRE(file && words);
    size_t size = fread(words, 1, MOST_BYTES, file);
    fclose(file);
    return (VkShaderModuleCreateInfo){VK_STRUCTURE_TYPE_SHADER_MODULE_CREATE_INFO, .codeSize = size, .pCode = words};
}
