// Keeps secret what a plugin's schema calls secret, whether or not the plugin marks it.
import type { Properties, Shape, TypeSchema } from '../../model/schemas.ts';
import { isMap, mapValues, own, secret, type Value, type ValueMap } from '../../model/values.ts';

/** Marks each property that the schema calls secret, at any depth, whether or not the plugin has marked it. */
export function markBySchema(values: ValueMap, schema: TypeSchema | undefined, side: 'inputs' | 'outputs'): ValueMap {
  const markObject = (object: ValueMap, properties: Properties): ValueMap =>
    mapValues(object, (value, key) => {
      const property = own(properties, key);
      if (!property || value === null) return value;
      return property.secret ? secret(value) : mark(value, property.shape);
    });
  const mark = (value: Value, shape: Shape | undefined): Value => {
    switch (shape?.kind) {
      case 'ref':
        return mark(value, own(schema?.definitions, shape.name));
      case 'union':
        return shape.options.reduce(mark, value);
      case 'list':
        return Array.isArray(value) ? value.map((item) => mark(item, shape.item)) : value;
      case 'map':
        return isMap(value) ? mapValues(value, (item) => mark(item, shape.item)) : value;
      case 'object':
        return isMap(value) ? markObject(value, shape.properties) : value;
      default:
        return value;
    }
  };
  return schema ? markObject(values, schema[side]) : values;
}
