// The members of the block that carries a surface from stage to stage. Positions are in world axes, from the eye.

vec3 position;
flat vec4 color;
flat vec4 traits;  // metallic, roughness, a stroke's width, id
flat vec4 extras;  // glow, and the number of its first primitive in its bundle
#ifndef STROKE
centroid vec3 normal;
#endif
#ifdef TINTED
centroid vec4 tint;
#endif
#ifdef COLOR_MAP
vec2 color_uv;
#endif
#ifdef METAL_MAP
vec2 metal_uv;
#endif
#ifdef NORMAL_MAP
vec2 normal_uv;
#endif
#ifdef GLOW_MAP
vec2 glow_uv;
#endif
#ifdef OCCLUSION_MAP
vec2 occlusion_uv;
#endif
