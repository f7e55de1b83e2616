// The members of the block that carries a surface from stage to stage. Positions are in world axes, from the eye.

vec3 position;
flat vec4 color;
flat vec4 parameters;  // metallic, roughness, a stroke's width, id
flat vec4 extras;  // emission, and the number of its first primitive in its bundle
#if defined(LAYERED) || defined(EXTENDED)
flat float order;  // grows with the draw's place in the scene, from 0 to 1
#endif
#ifdef SHEER
flat float clarity;
#endif
#ifndef STROKE
centroid vec3 normal;
#endif
#ifdef TANGENTS
centroid vec4 tangent;  // and its handedness
#endif
#ifdef VERTEX_COLORS
centroid vec4 vertex_color;
#endif
#ifdef MAPS
vec2 uvs[MAPS];  // COLOR_MAP and the like are places in this
#endif
