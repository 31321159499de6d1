from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("dashboard", "0003_skills")]

    operations = []
