// A Vulkan device under Khronos's validation layer, with one buffer and one command buffer.
#ifndef DEVICE_H
#define DEVICE_H

#include <stdio.h>
#include <stdlib.h>
#include <vulkan/vulkan.h>

#define REQUIRE(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s:%d: %s\n", __FILE__, __LINE__, #condition), exit(1)))
#define CHECK(call) REQUIRE((call) == VK_SUCCESS)
// Calls a command of an extension.
#define CALL(device, name) ((PFN_##name)vkGetDeviceProcAddr((device)->handle, #name))

// The buffer starts with the two words of the results. A shader binding table may follow.
enum { BUFFER_SIZE = 4096 };

typedef struct {
    VkDevice handle;
    VkQueue queue;
    VkDeviceMemory memory;
    VkBuffer buffer;
    uint32_t *words;
    VkDescriptorSetLayout set_layout;
    VkPipelineLayout layout;
    VkCommandPool pool;
    VkCommandBuffer commands;
} Device;

// Any error that validation finds ends the program.
void open_instance(void);
void close_instance(void);
VkPhysicalDevice physical_device(void);

Device open_device(void);
void close_device(Device *device);

// Starts the command buffer, with the buffer zeroed and bound.
void begin(Device *device, VkPipelineBindPoint point);
// Runs it, and prints the results.
void finish(Device *device);

// The SPIR-V in a file of the current folder. The caller frees it.
VkShaderModuleCreateInfo read_code(const char *name);

#endif
