from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0002_history")]

    operations = []
