blueprint:
  name: "Hereabouts: lights follow me"
  description: >
    Switches lights on when you arrive, and off once you have spent some minutes in other enrolled
    places. It never switches off while you are elsewhere, paused or offline, or while the camera
    cannot tell.
  domain: automation
  homeassistant:
    min_version: 2024.10.0
  input:
    here:
      name: Places
      description: >
        The occupancy sensor of each place that these lights serve, for each wearer. With several
        wearers, the lights go off only when all of them are known to be somewhere else.
      selector:
        entity:
          multiple: true
          filter:
            integration: mqtt
            domain: binary_sensor
            device_class: occupancy
    lights:
      name: Lights
      selector:
        target:
          entity:
            domain: light
    away_for:
      name: Time in other places before switching off
      default:
        minutes: 5
      selector:
        duration:

mode: queued
trigger_variables:
  here: !input here

triggers:
  # Not from "unavailable": a gap in the Wi-Fi must not undo a switch pressed by hand.
  - id: arrived
    trigger: state
    entity_id: !input here
    from: ["off", "unknown"]
    to: "on"
  - id: left
    trigger: template
    for: !input away_for
    value_template: >
      {% set found = namespace(away=0) %}
      {% for sensor in here if is_state(sensor, 'off') %}
        {% if device_entities(device_id(sensor))
              | select('is_state_attr', 'device_class', 'enum')
              | reject('is_state', ['elsewhere', 'unknown', 'unavailable'])
              | list %}
          {% set found.away = found.away + 1 %}
        {% endif %}
      {% endfor %}
      {{ found.away == here | count }}

actions:
  - if:
      - condition: trigger
        id: arrived
    then:
      - action: light.turn_on
        target: !input lights
    else:
      - action: light.turn_off
        target: !input lights
